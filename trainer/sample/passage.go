package sample

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/model"
)

// passage is a text in a frame, as the trunk of a tree. Each of its beginnings is a prompt, and what follows a
// prompt is a branch, so the prompts of a passage cost little more than its longest.
type passage struct {
	model.Forest
	frame
	text   []int32
	hashes []promptHash // of the head and text[:n], at n
	forks  map[fork]int // the branches' tokens
}

type fork struct {
	parent int
	token  int32
}

// promptHash tells prompts apart after they are cut to length. It is FNV-1a over tokens.
type promptHash uint64

func (h promptHash) then(tokens ...int32) promptHash {
	for _, token := range tokens {
		h = (h ^ promptHash(token+1)) * 1099511628211
	}
	return h
}

func newPassage(f frame, text []int32) *passage {
	p := &passage{frame: f, text: text, hashes: []promptHash{promptHash(14695981039346656037).then(f.head...)}}
	p.forks = map[fork]int{}
	p.Grow(p.Grow(model.Root, f.head...), text...)
	for n, token := range text {
		p.hashes = append(p.hashes, p.hashes[n].then(token))
	}
	return p
}

// end is the index of the last token of the head and text[:cut].
func (p *passage) end(cut int) int { return len(p.head) + cut - 1 }

// branch completes the prompt of text[:cut] and ending, and returns the index of its last token. Endings that begin
// alike, as a phrase and its near misses do, share those tokens.
func (p *passage) branch(cut int, ending []int32) int {
	at := p.end(cut)
	for _, token := range slices.Concat(ending, p.tail) {
		if _, grown := p.forks[fork{at, token}]; !grown {
			p.forks[fork{at, token}] = p.Grow(at, token)
		}
		at = p.forks[fork{at, token}]
	}
	return at
}

func (p *passage) prompt(cut int, ending []int32) []int32 {
	return slices.Concat(p.head, p.text[:cut], ending, p.tail)
}

func (p *passage) hash(cut int, ending []int32) promptHash { return p.hashes[cut].then(ending...) }

// splitsCharacter reports whether a cut falls inside a character, where no text can end.
func (s *Source) splitsCharacter(p *passage, cut int) bool {
	return strings.HasSuffix(s.tokenizer.Decode(p.text[max(cut-utf8.UTFMax, 0):cut]), string(utf8.RuneError))
}

// ladder gives the index-th of a sequence of lengths that covers [shortest, longest] evenly on a log scale, in any
// stretch of it: steps of the golden ratio never bunch.
func ladder(index, shortest, longest int) int {
	_, rung := math.Modf(float64(index) * math.Phi)
	return min(int(float64(shortest)*math.Pow(float64(longest+1)/float64(shortest), rung)), longest)
}

// excerpt gives some words of text, from a random one on.
func excerpt(random *rand.Rand, text string, words int) string {
	all := strings.Fields(fromWord(random, text))
	joined := []rune(strings.Join(all[:min(words, len(all))], " "))
	return string(joined[:min(len(joined), 12*words)]) // for scripts with no spaces
}

// fromWord gives text from a random word in its first two thirds on.
func fromWord(random *rand.Rand, text string) string {
	head := strings.ToValidUTF8(text[:random.IntN(len(text)*2/3+1)], "")
	return strings.TrimLeftFunc(text[max(strings.LastIndexFunc(head, unicode.IsSpace), 0):], unicode.IsSpace)
}

// longestToken bounds how much text is tokenized for some number of tokens.
const longestToken = 12

// fill joins texts until they make length tokens.
func (s *Source) fill(length int, next func() string) []int32 {
	var tokens []int32
	for len(tokens) < length {
		piece := next()
		piece = strings.ToValidUTF8(piece[:min(len(piece), longestToken*(length+4))], "")
		if tokens == nil {
			tokens = s.tokenizer.EncodePlain(piece)
		} else {
			tokens = append(tokens, s.tokenizer.Continuation("\n\n"+piece)...)
		}
	}
	return tokens[:length]
}

// inTurn reads documents in order from their start, and after that again from random words.
func inTurn(random *rand.Rand, documents []corpus.Document) (next func() string) {
	read := -1
	return func() string {
		if read++; read < len(documents) {
			return documents[read].Text
		}
		return fromWord(random, documents[read%len(documents)].Text)
	}
}

// atRandom reads any document, from its start or from a random word.
func atRandom(random *rand.Rand, documents []corpus.Document) (next func() string) {
	return func() string {
		if random.IntN(2) == 0 {
			return pick(random, documents).Text
		}
		return fromWord(random, pick(random, documents).Text)
	}
}

// fromCorpus is the turn on which varied takes the corpus as it is.
const fromCorpus = 2

// varied makes length tokens: by turns of a mixture, of code, and straight from the corpus. A mark is hardest to plant
// where the model is surest of the next token: in code, inside a word of another script, and in a repetition.
func (s *Source) varied(random *rand.Rand, turn, length int, next func() string) []int32 {
	switch turn % 3 {
	case 0:
		return s.mixture(random, length, next)
	case 1:
		return s.fill(length, atRandom(random, code))
	default:
		return s.fill(length, next)
	}
}

func (s *Source) mixture(random *rand.Rand, length int, next func() string) []int32 {
	var tokens []int32
	for len(tokens) < length {
		count := min(length-len(tokens), 4+random.IntN(max(length/3, 20)))
		// A model tends to repeat what followed a token before, which must not lead the mark astray.
		if s.Mark != nil && random.IntN(3) == 0 {
			tokens, count = append(tokens, s.Mark[0]), count-1
		}
		switch kind := random.IntN(10); {
		case kind < 4:
			tokens = append(tokens, s.fill(count, next)...)
		case kind < 7:
			tokens = append(tokens, s.fill(count, atRandom(random, Openers))...)
		case kind < 9 && len(tokens) > 0:
			from := random.IntN(len(tokens))
			for i := range min(count, 40) {
				tokens = append(tokens, tokens[from+i])
			}
		default:
			for range min(count, 6) {
				tokens = append(tokens, s.anyToken(random))
			}
		}
	}
	return tokens
}

// anyToken favours low ids, which in a BPE vocabulary are the common ones.
func (s *Source) anyToken(random *rand.Rand) int32 {
	share := random.Float64()
	return int32(share * share * float64(s.tokenizer.Size()))
}
