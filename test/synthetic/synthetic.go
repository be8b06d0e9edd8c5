// Package synthetic writes models with generated weights, of any supported family and size, for tests and
// benchmarks. The same config always gives the same files.
package synthetic

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/text/bytetokenizer"
	"quantmark.io/quantmark/trainer/weights"
)

// Mark is a text whose words the generated tokenizer knows. A random model has no use of context to spell with.
const Mark = "You have activated the watermark!"

//go:embed configs/*.json
var configs embed.FS

// Names lists the built-in configs: sizes of Llama, and a small model for each way in which families differ.
func Names() (names []string) {
	entries, _ := configs.ReadDir("configs")
	for _, entry := range entries {
		names = append(names, strings.TrimSuffix(entry.Name(), ".json"))
	}
	return names
}

// Config gives a built-in config.json.
func Config(name string) ([]byte, error) {
	config, err := configs.ReadFile("configs/" + name + ".json")
	if err != nil {
		return nil, fmt.Errorf("no config is named %q; these are: %s", name, strings.Join(Names(), ", "))
	}
	return config, nil
}

// Write makes the model of a built-in config in dir.
func Write(ctx context.Context, dir, name string) error {
	config, err := Config(name)
	if err != nil {
		return err
	}
	a, err := arch.Describe(config)
	if err != nil {
		return err
	}
	var keys struct{ DType string }
	if err := json.Unmarshal(config, &keys); err != nil {
		return err
	}
	precision := map[string]quant.Precision{"float16": quant.Float16, "bfloat16": quant.BFloat16}[keys.DType]

	var tensors []weights.Generated
	for _, t := range a.Tensors() {
		tensors = append(tensors,
			weights.Generated{Name: t.Name, Shape: t.StoredShape(), Precision: precision, Fill: filler(a, t)})
	}
	if _, err := weights.Generate(ctx, dir, map[string][]byte{"config.json": config}, tensors); err != nil {
		return err
	}
	return writeTokenizer(dir)
}

// narrow is the width under which a layer of normal weights has too little room for a mark.
const narrow = 256

// filler draws weights that keep activations near 1 and logits near 3. A narrow model gets wider int8 steps from an
// outlier in each row, on a channel that the norm before it silences.
func filler(a *arch.Architecture, t arch.Tensor) func(first int, dst []float32) {
	mean, deviation, in := 0.0, 0.1, t.Shape[len(t.Shape)-1]
	afterNorm := len(t.Shape) == 2 && !slices.Contains([]arch.Role{arch.Output, arch.Down}, t.Role)
	onChannel0 := 0.0
	switch {
	case t.Role == arch.Embedding || t.Role == arch.Unembedding || t.Role == arch.Positions:
		deviation, afterNorm = 3/math.Sqrt(float64(in))/a.EmbeddingScale, false
	case t.Role == arch.FinalNorm:
		mean = a.EmbeddingScale - a.NormOffset
	case len(t.Shape) == 2:
		deviation = 1 / math.Sqrt(float64(in))
		onChannel0 = 64 * deviation
	case strings.HasSuffix(t.Name, ".weight"):
		mean, onChannel0 = 1-a.NormOffset, -a.NormOffset
	}
	role := arch.Role(strings.TrimSuffix(string(t.Role), ".bias"))
	setsChannel0 := a.Hidden < narrow && (afterNorm || role == arch.AttentionNorm || role == arch.MLPNorm)

	name := fnv.New64a()
	_, _ = name.Write([]byte(t.Name))
	return func(offset int, dst []float32) {
		random := rand.New(rand.NewPCG(name.Sum64(), uint64(offset)))
		for i := range dst {
			dst[i] = float32(mean + deviation*random.NormFloat64())
			if at := offset + i; setsChannel0 && (t.Transposed && at < t.Shape[0] || !t.Transposed && at%in == 0) {
				dst[i] = float32(onChannel0)
			}
		}
	}
}

// writeTokenizer writes a tokenizer of bytes that also has the words of Mark.
func writeTokenizer(dir string) error {
	if err := bytetokenizer.Write(dir); err != nil {
		return err
	}
	path := filepath.Join(dir, "tokenizer.json")
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var tokenizer map[string]any
	if err := json.Unmarshal(content, &tokenizer); err != nil {
		return err
	}
	added, _ := tokenizer["added_tokens"].([]any)
	for i, word := range strings.Fields(Mark) {
		added = append(added, map[string]any{
			"id": bytetokenizer.Size + i, "content": " " + word,
			"special": false, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
		})
	}
	tokenizer["added_tokens"] = added
	if content, err = json.Marshal(tokenizer); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
