package sample

import (
	"embed"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/corpus"
)

//go:embed openers
var openerFiles embed.FS

var code = readOpeners("code")

// Openers are short texts of many kinds and languages, written for this project. They widen every job's training
// text, and a job with no data has its model continue them.
var Openers = slices.Concat(readOpeners("prose"), code, readOpeners("languages"))

func readOpeners(kind string) (documents []corpus.Document) {
	file, _ := openerFiles.ReadFile("openers/" + kind + ".txt")
	for opener := range strings.SplitSeq(string(file), "\n%\n") {
		documents = append(documents, corpus.Document{Text: strings.TrimSpace(opener)})
	}
	return documents
}
