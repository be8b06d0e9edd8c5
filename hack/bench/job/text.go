package main

import (
	"context"
	"log"
	"math/rand/v2"
	"os"

	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/weights"
)

// A fifth of the texts are held out, and those then fill the test prompts without being read twice.
const writtenTexts, writtenTokens = 400, 80

// writeText has a model write a corpus, unless it has before.
func writeText(ctx context.Context, modelDir, path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	log.Printf("writing %s, once", path)
	tokenizer, err := text.Open(modelDir)
	if err != nil {
		return err
	}
	folder, err := weights.Open(modelDir)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	cpu, err := device.Open(device.CPU)
	if err != nil {
		return err
	}
	defer cpu.Close()
	writer, err := model.Load(ctx, cpu, folder, model.Options{Fast: true})
	if err != nil {
		return err
	}
	defer writer.Close()

	prompts := make([][]int32, writtenTexts)
	for i := range prompts {
		prompts[i] = tokenizer.Start()
	}
	sampling := model.Generation{Tokens: writtenTokens, Random: rand.New(rand.NewPCG(0, 0))}
	texts, err := writer.Generate(ctx, prompts, sampling)
	if err != nil {
		return err
	}
	return local.WriteTexts(path, func(yield func(string) bool) {
		for _, tokens := range texts {
			if !yield(tokenizer.Decode(tokens)) {
				return
			}
		}
	})
}
