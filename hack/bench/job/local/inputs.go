package local

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/sample"
	"quantmark.io/quantmark/trainer/store"
	"quantmark.io/quantmark/trainer/weights"
)

// Model gives the folder of a model. The name is a URI, a path, or that of a model with generated weights. What has
// to be generated or copied goes under dir.
func Model(ctx context.Context, name, dir string) (string, error) {
	dir = filepath.Join(dir, filepath.Base(name))
	if slices.Contains(synthetic.Names(), name) {
		return dir, errors.Join(os.RemoveAll(dir), synthetic.Write(ctx, dir, name))
	}
	source, err := store.Open(ctx, name, store.Options{})
	if err != nil {
		return "", err
	}
	objects, err := source.List(ctx, "")
	if err != nil {
		return "", err
	}
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	wanted, _ := weights.Wanted(names)
	return source.Fetch(ctx, wanted, dir, nil)
}

// WriteTexts writes JSON Lines. The file appears only when it is whole.
func WriteTexts(path string, texts iter.Seq[string]) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".partial-")
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffered)
	for text := range texts {
		_ = encoder.Encode(map[string]string{"text": text}) // Flush reports a failed write
	}
	if err := errors.Join(buffered.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

// RandomWords gives texts of 150 words each, which is all that a model with generated weights needs.
func RandomWords(texts int) iter.Seq[string] {
	var words []string
	for _, opener := range sample.Openers {
		words = append(words, strings.Fields(opener.Text)...)
	}
	return func(yield func(string) bool) {
		random, text := rand.New(rand.NewPCG(0, 0)), make([]string, 150)
		for range texts {
			for i := range text {
				text[i] = words[random.IntN(len(words))]
			}
			if !yield(strings.Join(text, " ")) {
				return
			}
		}
	}
}
