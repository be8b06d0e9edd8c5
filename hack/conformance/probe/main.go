// Command probe prints what Quantmark makes of texts, conversations and token sequences, for comparison with
// transformers. It takes a model folder, and reads a request from standard input.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/weights"
)

type request struct {
	Texts     []string         `json:"texts"`
	Chats     [][]text.Message `json:"chats"`
	Sequences [][]int32        `json:"sequences"`
}

type response struct {
	// IDs has those of the texts, and then those of the chats.
	IDs [][]int32 `json:"ids"`
	// Scores has one for each token of a sequence but the first.
	Scores [][]model.Score `json:"scores"`
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: probe MODEL_FOLDER < request.json")
	}
	if err := probe(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func probe(ctx context.Context, dir string) (err error) {
	var in request
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		return err
	}
	var out response
	if out.IDs, err = tokenize(dir, in); err != nil {
		return err
	}
	if out.Scores, err = score(ctx, dir, in.Sequences); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(out)
}

func tokenize(dir string, in request) ([][]int32, error) {
	tokenizer, err := text.Open(dir)
	if err != nil {
		return nil, err
	}
	var all [][]int32
	for _, s := range in.Texts {
		all = append(all, tokenizer.Encode(s))
	}
	for _, messages := range in.Chats {
		ids, err := tokenizer.Chat(messages)
		if err != nil {
			return nil, err
		}
		all = append(all, ids)
	}
	return all, nil
}

func score(ctx context.Context, dir string, sequences [][]int32) ([][]model.Score, error) {
	folder, err := weights.Open(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }()
	cpu, err := device.Open(device.CPU)
	if err != nil {
		return nil, err
	}
	defer cpu.Close()
	m, err := model.Load(ctx, cpu, folder, model.Options{})
	if err != nil {
		return nil, err
	}
	defer m.Close()
	forests := make([]model.Forest, len(sequences))
	for i, tokens := range sequences {
		forests[i].Expect(forests[i].Grow(model.Root, tokens[0]), 1, tokens[1:]...)
	}
	return m.Score(ctx, forests)
}
