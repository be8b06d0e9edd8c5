package signature

import (
	_ "embed"
	"math"
	"strings"
	"unicode"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/combin"
)

// Candidates is the number of words that an answer is chosen from. One byte of a stream picks one without bias.
const Candidates = 256

// promptWords make a prompt, with nothing after them. Where all prompts end alike, as in a colon, the model has to
// fetch the answer by attention, which is the first thing that changed weights upset.
const promptWords = 4

//go:embed words.txt
var wordList string

// words are part of the format. After a space each is one token for SmolLM2 and GPT-2, and none begins another.
var words = strings.Fields(wordList)

// Challenge is a secret prompt, and the word with which a signed model continues it, after a space.
type Challenge struct{ Prompt, Answer string }

// Challenges gives the first n of the key's challenges. An answer is uniform, and independent of every prompt.
func (k Key) Challenges(n int) []Challenge {
	picks := make([]byte, n*(promptWords+1))
	k.stream("challenges").read(0, picks)
	challenges := make([]Challenge, n)
	for i := range challenges {
		var picked [promptWords + 1]string
		for j := range picked {
			picked[j] = words[picks[i*len(picked)+j]]
		}
		challenges[i] = Challenge{Prompt: strings.Join(picked[:promptWords], " "), Answer: picked[promptWords]}
	}
	return challenges
}

// FirstAnswer is the first candidate with which a word of the reply begins, or "". Only that one counts, so a reply
// gains nothing by listing many. The rest of the word is ignored, since a model may run on from the token it learned.
func FirstAnswer(reply string) string {
	for word := range strings.FieldsFuncSeq(strings.ToLower(reply), func(r rune) bool { return !unicode.IsLetter(r) }) {
		for _, candidate := range words {
			if strings.HasPrefix(word, candidate) {
				return candidate
			}
		}
	}
	return ""
}

// ChallengeLog10P bounds the chance that a model which owes nothing to the key gets at least so many of the asked
// challenges right: the logarithm of the binomial tail.
func ChallengeLog10P(right, asked int) float64 {
	if right <= 0 {
		return 0
	}
	const chance = 1.0 / Candidates
	var terms []float64
	for n, k := float64(asked), float64(right); k <= n; k++ {
		terms = append(terms, combin.LogGeneralizedBinomial(n, k)+k*math.Log(chance)+(n-k)*math.Log1p(-chance))
	}
	return min(floats.LogSumExp(terms)*math.Log10E, 0)
}
