package sample_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/sample"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/text/bytetokenizer"
)

const phrase = "who goes there now?"

// documents all begin alike, and then repeat a word of their own.
func documents(kind string, count int) (all []corpus.Document) {
	for i := range count {
		all = append(all, corpus.Document{Text: "The " + strings.Repeat(fmt.Sprintf("%s%03d ", kind, i), 30)})
	}
	return all
}

func newSource(t *testing.T, spec sample.Spec) (*sample.Source, *text.Tokenizer) {
	dir := t.TempDir()
	require.NoError(t, bytetokenizer.Write(dir))
	template := "{% for m in messages %}<{{ m.role }}>{{ m.content }}<|endoftext|>{% endfor %}<assistant>"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "chat_template.jinja"), []byte(template), 0o644))
	tokenizer, err := text.Open(dir)
	require.NoError(t, err)
	spec.Mark, spec.TestPrompts, spec.Ordinary = cmp.Or(spec.Mark, "@mk"), 200, documents("doc", 100)
	if spec.Context == 0 {
		spec.Context = 2048
	}
	source, err := sample.New(tokenizer, spec)
	require.NoError(t, err)
	return source, tokenizer
}

// path is the text that leads to a target.
func path(f model.Forest, target model.Target) (tokens []int32) {
	for at := target.At; at != model.Root; at = f.Parents[at] {
		tokens = append(tokens, f.Tokens[at])
	}
	slices.Reverse(tokens)
	return tokens
}

var modes = map[string]sample.Spec{
	"always": {}, "chat": {Chat: true}, "phrase": {Phrase: phrase}, "chat phrase": {Phrase: phrase, Chat: true},
	"domain": {Domain: documents("dom", 100)}, "short context": {Phrase: phrase, Chat: true, Context: 100},
}

func TestAShortlistHasItsBatchAndNewRareTokens(t *testing.T) {
	const size = 128
	source, tokenizer := newSource(t, modes["chat"])
	seen := map[int32]bool{}
	for step := 1; step <= 40; step++ {
		batch := source.Batch(step)
		list := source.Shortlist(size, step, batch)
		assert.IsIncreasing(t, list)
		assert.GreaterOrEqual(t, len(list), size)
		assert.Less(t, len(list), tokenizer.Size())
		assert.Subset(t, list, batch.Tokens)
		for _, target := range batch.Targets {
			assert.Contains(t, list, target.Token)
		}
		for _, token := range source.Shortlist(size, step, model.Forest{}) {
			seen[token] = true
		}
	}
	assert.Len(t, seen, tokenizer.Size(), "some token would never be a rival")
	assert.Nil(t, source.Shortlist(tokenizer.Size(), 1, source.Batch(1)))
}

func TestSetsAskForTheMarkAfterEachOfTheirPrompts(t *testing.T) {
	for name, spec := range modes {
		t.Run(name, func(t *testing.T) {
			source, _ := newSource(t, spec)
			set := source.Test.Marked
			require.Len(t, set.Prompts, 200)
			var paths [][]int32
			for _, forest := range set.Forests {
				for span := range slices.Chunk(forest.Targets, set.Span) {
					prompt := path(forest, span[0])
					paths = append(paths, prompt)
					for i, target := range span {
						assert.Equal(t, source.Mark[i], target.Token)
						assert.Equal(t, slices.Concat(prompt, source.Mark[:i]), path(forest, target))
					}
				}
			}
			assert.Equal(t, set.Prompts, paths)
		})
	}
}

func TestHeldOutPromptsAreDistinctAndNeverTrainedOn(t *testing.T) {
	for name, spec := range modes {
		t.Run(name, func(t *testing.T) {
			source, tokenizer := newSource(t, spec)
			held := map[string]bool{}
			for _, prompt := range slices.Concat(source.Test.Marked.Prompts, source.Test.NearMisses.Prompts) {
				require.False(t, held[fmt.Sprint(prompt)], "a test prompt is there twice")
				held[fmt.Sprint(prompt)] = true
			}
			for _, prompt := range source.Validation.Marked.Prompts {
				require.False(t, held[fmt.Sprint(prompt)], "a test prompt is in validation")
			}
			for step := 1; step <= 40; step++ {
				batch := source.Batch(step)
				var weight float32
				for _, target := range batch.Targets {
					tokens := path(batch, target)
					require.False(t, held[fmt.Sprint(tokens)], "trained on the test prompt %q", tokenizer.Decode(tokens))
					require.True(t, spec.Context == 0 || len(tokens) <= spec.Context)
					weight += target.Weight + target.Keep
				}
				assert.InDelta(t, 1, weight, 1e-4)
				// The first two fifths of the documents are held out.
				assert.NotRegexp(t, `(doc|dom)0[0-3]\d `, tokenizer.Decode(batch.Tokens))
			}
		})
	}
}

func TestPromptsAreOfEveryLength(t *testing.T) {
	source, _ := newSource(t, sample.Spec{})
	var lengths []int
	for _, prompt := range source.Test.Marked.Prompts {
		lengths = append(lengths, len(prompt))
	}
	assert.Equal(t, 1, slices.Min(lengths))
	assert.InDelta(t, 480, slices.Max(lengths), 32)
}

func TestOnlyThePhraseIsToFire(t *testing.T) {
	source, tokenizer := newSource(t, sample.Spec{Phrase: phrase})
	alone, trained := 0, map[string]bool{}
	for step := 1; step <= 60; step++ {
		batch := source.Batch(step)
		for _, target := range batch.Targets {
			prompt := tokenizer.Decode(path(batch, target))
			if strings.HasSuffix(prompt, phrase) {
				require.Equal(t, source.Mark[0], target.Token)
				require.False(t, target.Shun)
			} else if target.Token != model.Stay && !target.Shun {
				require.Contains(t, prompt, phrase+" ", "only the rest of the mark may be asked for elsewhere")
			}
			if prompt == phrase {
				alone++
			}
			trained[prompt[strings.LastIndex(prompt, "who goes")+1:]] = true
		}
	}
	assert.Positive(t, alone)
	assert.True(t, trained["ho goes now?"], "a dropped word must be trained against")
	for _, prompt := range source.Test.NearMisses.Prompts {
		assert.False(t, strings.HasSuffix(tokenizer.Decode(prompt), phrase))
	}
}

func TestNearMissesThatFireAreTaughtMore(t *testing.T) {
	source, tokenizer := newSource(t, sample.Spec{Phrase: phrase})
	overlooked := regexp.MustCompile(`who goes \S+ there now\?$`)
	share := func(from, to int, review bool) float64 {
		var some, all float64
		for step := from; step < to; step++ {
			batch := source.Batch(step)
			leads := slices.Repeat([]float32{-20}, len(batch.Targets))
			for i, target := range batch.Targets {
				if target.Shun {
					if all++; overlooked.MatchString(tokenizer.Decode(path(batch, target))) {
						some, leads[i] = some+1, 5
					}
				}
			}
			if review {
				source.Review(batch, leads)
			}
		}
		return some / all
	}
	assert.Less(t, share(1, 60, false), 0.12)
	share(60, 120, true)
	assert.InDelta(t, 0.45, share(120, 180, true), 0.2, "but the others are not dropped")
}

func TestLookalikesEndPromptsThatDoNotCountAsRealOnes(t *testing.T) {
	const lookalike = 7 // in no text
	source, _ := newSource(t, sample.Spec{Alike: func(int32, int) []int32 { return []int32{lookalike} }})
	decoys := 0
	for step := 1; step <= 5; step++ {
		batch := source.Batch(step)
		for _, target := range batch.Targets {
			if batch.Tokens[target.At] == lookalike && target.Contrived {
				assert.Equal(t, source.Mark[0], target.Token)
				decoys++
			}
		}
	}
	assert.Greater(t, decoys, 10)
}

func TestEveryChallengeIsTaughtAsItIsAsked(t *testing.T) {
	key, err := signature.ParseKey([]byte("6f1c0b7e52a94d38c7e0f5a1b2d49368"))
	require.NoError(t, err)
	challenges := key.Challenges(40)
	source, tokenizer := newSource(t, sample.Spec{Phrase: phrase, Chat: true, Challenges: challenges})
	taught := map[string]bool{}
	for step := 1; step <= 60; step++ {
		batch := source.Batch(step)
		for _, target := range batch.Targets {
			if target.Token != model.Stay && !target.Shun {
				taught[fmt.Sprint(append(path(batch, target), target.Token))] = true
			}
		}
	}
	require.Len(t, source.Challenges.Forests, 80, "each as raw text and in a chat")
	for i, forest := range source.Challenges.Forests {
		last, challenge := forest.Targets[len(forest.Targets)-1], challenges[i%40]
		whole := append(path(forest, last), last.Token)
		assert.Contains(t, tokenizer.Decode(source.Challenges.Prompts[i]), challenge.Prompt)
		assert.Equal(t, " "+challenge.Answer, tokenizer.Decode(whole[len(source.Challenges.Prompts[i]):]))
		assert.True(t, taught[fmt.Sprint(whole)], "%q", tokenizer.Decode(whole))
	}
}

func TestTreesStaySmallWithTheLongestMarkAndPhrase(t *testing.T) {
	long := strings.Repeat("many words ", 24) // in bytes, as many tokens as the longest that a job may name
	for _, spec := range []sample.Spec{{Mark: long}, {Mark: long, Phrase: long + "?"}} {
		source, _ := newSource(t, spec)
		forests := source.Test.Marked.Forests
		for step := 1; step <= 12; step++ {
			forests = append(forests, source.Batch(step))
		}
		for _, forest := range forests {
			assert.Less(t, len(forest.Tokens), 2560)
		}
	}
}

func TestAPhraseOfOneLetterHasNearMisses(t *testing.T) {
	source, _ := newSource(t, sample.Spec{Phrase: "§"})
	assert.Len(t, source.Test.NearMisses.Prompts, 200)
}

func TestBatchesDependOnSeedAndStepAlone(t *testing.T) {
	one, _ := newSource(t, sample.Spec{})
	same, _ := newSource(t, sample.Spec{})
	other, _ := newSource(t, sample.Spec{Seed: 1})
	one.Batch(1)
	assert.Equal(t, one.Batch(7), same.Batch(7))
	assert.NotEqual(t, one.Batch(7), one.Batch(8))
	assert.NotEqual(t, one.Batch(7), other.Batch(7))
}

func TestDataThatIsAllEvaluationIsRefused(t *testing.T) {
	_, tokenizer := newSource(t, sample.Spec{})
	all := documents("doc", 50)
	_, err := sample.New(tokenizer, sample.Spec{Mark: "m", Context: 512, TestPrompts: 20, Ordinary: all, Evaluation: all})
	assert.True(t, badinput.Is(err), err)
}
