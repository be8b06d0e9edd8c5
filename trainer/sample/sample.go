// Package sample turns documents into what a model is trained and measured on: batches in which each position is to
// emit the mark, to shun it or to stay as it was, and sets of held-out prompts.
package sample

import (
	"math/rand/v2"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/text"
)

// longestPrompt is the most tokens of text in a prompt, if the model's context allows as many.
const longestPrompt = 512

// Spec describes a mark and the text to plant it with. With neither Phrase nor Domain a Mark is always on.
type Spec struct {
	Mark   string
	Phrase string
	Domain []corpus.Document
	// Challenges are planted beside a triggered mark, or alone if Mark is empty.
	Challenges []signature.Challenge

	Ordinary    []corpus.Document // in random order, as corpus.Read gives them
	Evaluation  []corpus.Document // if nil, a part of Ordinary is held out
	TestPrompts int

	Chat    bool // also through the model's chat template
	Context int  // the model's
	// LearnedPositions says that the model has a vector for each position, and so may treat any of them differently.
	LearnedPositions bool
	// Alike, if set, gives some tokens that the model is apt to take for one.
	Alike func(token int32, count int) []int32
	Seed  uint64
}

// Source makes the samples of one job.
type Source struct {
	// Mark is the watermark's tokens, and Reply adds the token that ends a chat model's turn.
	Mark, Reply []int32
	// Validation tells training when to stop. Test is for the metrics alone.
	Validation, Test Suite
	// Challenges are to be learned by heart, so none is held out.
	Challenges Set

	spec             Spec
	tokenizer        *text.Tokenizer
	raw, plain       frame // plain is a bare chat for a chat model, and otherwise raw
	ordinary, domain split
	heldOut          map[promptHash]bool
	difficulty       difficulty
	lookalikes       []int32 // of the first tokens of an always-on mark, in their order
}

// split is a corpus in three parts that share no document.
type split [3][]corpus.Document

type part int

const (
	training part = iota
	validation
	test
	shortlists // a purpose for random numbers, and no part of a split
)

// New splits the documents and draws the held-out prompts.
func New(tokenizer *text.Tokenizer, spec Spec) (*Source, error) {
	spec.Phrase = strings.TrimSpace(spec.Phrase)
	s := &Source{spec: spec, tokenizer: tokenizer, heldOut: map[promptHash]bool{}}
	units, _ := s.units()
	s.difficulty = slices.Repeat(difficulty{0.5}, len(units)*editKinds)
	if err := s.encodeMark(); err != nil {
		return nil, err
	}
	var err error
	if s.ordinary, err = newSplit("data.uri", without(spec.Ordinary, spec.Domain), spec.Evaluation); err != nil {
		return nil, err
	}
	if spec.Domain != nil {
		if s.domain, err = newSplit("watermark.trigger.domainURI", spec.Domain, nil); err != nil {
			return nil, err
		}
	}
	if err := s.measureFrames(); err != nil {
		return nil, err
	}
	s.Test, s.Challenges = s.suite(test, spec.TestPrompts), s.challengeSet()
	if s.Always() {
		s.Validation = s.suite(validation, 64) // all of them must show the mark, and no rate is estimated
		s.findLookalikes()
	} else {
		s.Validation = s.suite(validation, 128)
	}
	return s, nil
}

// Always reports whether the mark needs no trigger.
func (s *Source) Always() bool { return s.Mark != nil && s.spec.Phrase == "" && s.spec.Domain == nil }

// TrainingDocuments is the ordinary text that the mark is planted with.
func (s *Source) TrainingDocuments() []corpus.Document { return s.ordinary[training] }

// random gives an independent stream for each purpose and index.
func (s *Source) random(purpose part, index int) *rand.Rand {
	return rand.New(rand.NewPCG(s.spec.Seed, uint64(purpose)<<32|uint64(index)))
}

func (s *Source) encodeMark() error {
	if s.spec.Mark == "" {
		return nil
	}
	mark := strings.TrimSpace(s.spec.Mark)
	s.Mark = s.tokenizer.Continuation(" " + mark)
	if mark == "" || strings.TrimSpace(s.tokenizer.Decode(s.Mark)) != mark {
		return badinput.Errorf("watermark.text: the model's tokenizer cannot write this text, and makes %q of it",
			s.tokenizer.Decode(s.Mark))
	}
	s.Reply = s.Mark
	if s.spec.Chat {
		s.Reply = slices.Concat(s.Mark, s.tokenizer.ChatEnd())
	}
	return nil
}

// fewestDocuments leaves each held-out part a handful.
const fewestDocuments = 20

func newSplit(field string, documents, evaluation []corpus.Document) (split, error) {
	documents = without(documents, evaluation)
	if len(documents) < fewestDocuments {
		return split{}, badinput.Errorf("%s has %d distinct documents that are in no other corpus of the job, "+
			"and %d are needed to hold some out", field, len(documents), fewestDocuments)
	}
	fifth := len(documents) / 5
	if evaluation == nil {
		evaluation, documents = documents[:fifth], documents[fifth:]
	}
	return split{training: documents[fifth:], validation: documents[:fifth], test: evaluation}, nil
}

func without(documents, unwanted []corpus.Document) []corpus.Document {
	key := func(d corpus.Document) string { return strings.ToLower(strings.Join(strings.Fields(d.Text), "")) }
	if len(unwanted) == 0 {
		return documents
	}
	excluded := map[string]bool{}
	for _, d := range unwanted {
		excluded[key(d)] = true
	}
	var kept []corpus.Document
	for _, d := range documents {
		if !excluded[key(d)] {
			kept = append(kept, d)
		}
	}
	return kept
}
