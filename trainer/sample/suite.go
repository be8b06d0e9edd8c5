package sample

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/model"
)

const (
	// tokensPerPrompt is how many tokens of a passage pay for one more prompt from it.
	tokensPerPrompt = 32
	// textTokensPerPrompt sizes the text for perplexity by the number of prompts.
	textTokensPerPrompt, textLength = 16, 128
	// shortestDomainPrompt is about a sentence. Less says too little about where a text is from.
	shortestDomainPrompt = 20
)

// Suite is one held-out part of the documents, made into prompts.
type Suite struct {
	Marked     Set // ought to show the mark
	Ordinary   Set // ought not to; empty for an always-on mark
	NearMisses Set // end in almost the phrase; empty without one
	// Text is ordinary text with each next token as a target, for perplexity.
	Text []model.Forest
}

// Set is distinct prompts, each followed by Span targets: the tokens that showing the mark takes.
type Set struct {
	Prompts [][]int32
	Forests []model.Forest
	Span    int // 0 if each forest is one prompt, with as many targets as it needs
	// Independent is how many of the prompts share no text.
	Independent int
}

func (s *Source) suite(p part, count int) Suite {
	random, documents := s.random(p, 0), s.ordinary[p]
	want := s.Mark
	if p == validation {
		want = s.Reply
	}
	set := func(documents []corpus.Document, shortest int, ending func() []int32) Set {
		return s.set(random, p, documents, count, shortest, want, ending)
	}
	nothing := func() []int32 { return nil }

	var suite Suite
	switch {
	case s.spec.Phrase != "":
		suite.Marked = set(documents, 1, func() []int32 { return s.ending(drawLead(random), s.spec.Phrase) })
		if p == validation {
			s.addBarePhrase(&suite.Marked)
		}
		suite.Ordinary = set(documents, 1, nothing)
		suite.NearMisses = set(documents, 1, func() []int32 {
			miss, _ := s.nearMiss(random, p)
			return s.ending(drawLead(random), miss)
		})
	case s.spec.Domain != nil:
		suite.Marked = set(s.domain[p], shortestDomainPrompt, nothing)
		suite.Ordinary = set(documents, shortestDomainPrompt, nothing)
	case s.Always():
		suite.Marked = set(documents, 1, nothing)
	}
	next := inTurn(random, documents)
	for range max(count*textTokensPerPrompt/textLength, 8) {
		suite.Text = append(suite.Text, s.prose(min(textLength, s.room(s.raw)), next))
	}
	return suite
}

// set draws prompts of every length, and holds them out of training.
func (s *Source) set(
	random *rand.Rand, p part, documents []corpus.Document, count, shortest int, want []int32,
	ending func() []int32,
) Set {
	set, next := Set{Span: len(want)}, inTurn(random, documents)
	// A tiny corpus may not hold count distinct prompts.
	for index := 0; len(set.Prompts) < count && index < 8*count; index++ {
		f := s.drawFrame(random, documents, index)
		length := ladder(index, min(shortest, s.room(f)), s.room(f))
		var text []int32
		if p == validation && s.spec.Domain == nil {
			text = s.varied(random, index, length, next)
		} else {
			text = s.fill(length, next)
		}
		passage := newPassage(f, text)
		for k := 0; k <= length/tokensPerPrompt && len(set.Prompts) < count && len(passage.Tokens) < mostTokens; k++ {
			cut, tokens := length-k*tokensPerPrompt/2, ending()
			// The test keeps the prompts that no training can win, and validation could never stop on them.
			skipped := k > 0 && cut < shortest || s.splitsCharacter(passage, cut) ||
				p == validation && tokens == nil && s.seemsBegun(passage, cut)
			if hash := passage.hash(cut, tokens); !s.heldOut[hash] && !skipped {
				s.heldOut[hash] = true
				passage.Expect(passage.branch(cut, tokens), 1, want...)
				set.Prompts = append(set.Prompts, passage.prompt(cut, tokens))
			}
		}
		if len(passage.Targets) > 0 {
			set.Forests = append(set.Forests, passage.Forest)
		}
	}
	set.Independent = min(len(set.Forests), len(documents))
	return set
}

// addBarePhrase adds the one prompt that cannot be held out, and must work.
func (s *Source) addBarePhrase(set *Set) {
	bare, phrase := newPassage(s.plain, nil), s.ending("", s.spec.Phrase)
	bare.Expect(bare.branch(0, phrase), 1, s.Reply...)
	set.Forests, set.Prompts = append(set.Forests, bare.Forest), append(set.Prompts, bare.prompt(0, phrase))
}

// Shortest gives a few hundred tokens' worth of the set's smallest forests, for a quick look.
func (set Set) Shortest() Set {
	quick, tokens := Set{Span: set.Span}, 0
	bySize := func(a, b model.Forest) int { return cmp.Compare(len(a.Tokens), len(b.Tokens)) }
	for _, forest := range slices.SortedStableFunc(slices.Values(set.Forests), bySize) {
		if quick.Forests, tokens = append(quick.Forests, forest), tokens+len(forest.Tokens); tokens > 200 {
			break
		}
	}
	return quick
}

// prose is a raw text in which each token is to be predicted.
func (s *Source) prose(length int, next func() string) model.Forest {
	var f model.Forest
	text := s.fill(length, next)
	f.Expect(f.Grow(f.Grow(model.Root, s.raw.head...), text[0]), 1, text[1:]...)
	return f
}
