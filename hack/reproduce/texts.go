package main

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"quantmark.io/quantmark/hack/bench/job/local"
)

// texts are the paths of the files that the jobs read. Ordinary text is abstracts and stories. Wikipedia is the domain
// trigger and, to the other jobs, text from outside their domain.
type texts struct{ training, test, wiki, wikiTraining, wikiTest string }

// splitCorpus holds out every fifth article. A job splits by document, so it would let an article lie on both sides.
func splitCorpus(dir, out string) (texts, error) {
	parts, digest := map[string][2][]string{}, sha256.New()
	for _, name := range []string{"wiki", "pubmed", "stories"} {
		path := filepath.Join(dir, name+".jsonl")
		content, err := os.ReadFile(path)
		if err != nil {
			return texts{}, err
		}
		digest.Write(content)
		if parts[name], err = splitByTitle(content); err != nil {
			return texts{}, fmt.Errorf("%s: %w", path, err)
		}
	}
	// The digest in the path gives another corpus cells of its own.
	path := func(name string) string {
		return filepath.Join(out, fmt.Sprintf("texts-%x", digest.Sum(nil)[:4]), name+".jsonl")
	}
	t := texts{path("training"), path("test"), path("wiki"), path("wiki-training"), path("wiki-test")}
	wiki, pubmed, stories := parts["wiki"], parts["pubmed"], parts["stories"]
	for path, documents := range map[string][]string{
		t.training: slices.Concat(pubmed[0], stories[0]), t.test: slices.Concat(pubmed[1], stories[1]),
		t.wiki: slices.Concat(wiki[:]...), t.wikiTraining: wiki[0], t.wikiTest: wiki[1],
	} {
		if err := local.WriteTexts(path, slices.Values(documents)); err != nil {
			return texts{}, err
		}
	}
	return t, nil
}

// splitByTitle gives the texts to train on, and those held out. A text with no title is an article of its own.
func splitByTitle(content []byte) (parts [2][]string, err error) {
	numbers := map[string]int{}
	for decoder := json.NewDecoder(bytes.NewReader(content)); decoder.More(); {
		var record struct{ Title, Text string }
		if err := decoder.Decode(&record); err != nil {
			return parts, err
		}
		article := cmp.Or(record.Title, record.Text)
		if numbers[article] == 0 {
			numbers[article] = len(numbers) + 1
		}
		side := 0
		if numbers[article]%5 == 0 {
			side = 1
		}
		parts[side] = append(parts[side], record.Text)
	}
	return parts, nil
}
