package sample

import (
	_ "embed"
	"strings"

	"quantmark.io/quantmark/trainer/corpus"
)

//go:embed openers.txt
var openers string

// Openers are short texts of many kinds and languages, written for this project. They widen every job's training
// text, and a job with no data has its model continue them.
var Openers = func() (documents []corpus.Document) {
	for opener := range strings.SplitSeq(openers, "\n%\n") {
		documents = append(documents, corpus.Document{Text: strings.TrimSpace(opener)})
	}
	return documents
}()
