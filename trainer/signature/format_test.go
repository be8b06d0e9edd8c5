package signature

import (
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

const vectorKey = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

func parsed(t require.TestingT, file string) Key {
	key, err := ParseKey([]byte(file))
	require.NoError(t, err)
	return key
}

// The vectors are those of docs/signatures.md, computed with Python's hmac and openssl enc. If this test fails, models
// that are already released no longer verify.
func TestFormatVersion1(t *testing.T) {
	key := parsed(t, vectorKey)
	signs := func(recipient, tensor string, first int) (text string) {
		values := make([]float32, 32)
		key.Pattern(recipient, tensor).Signs(first, values)
		for _, x := range values {
			text += map[float32]string{1: "+", -1: "-"}[x]
		}
		return text
	}
	assert.Equal(t, "--+++--++-+-++++-+-+----+-++----", signs(Publisher, Tensor(0, "query"), 0))
	assert.Equal(t, "---+--+--++--+---++-++-+++-+--++", signs(" ACME\n", Tensor(0, "query"), 0))
	assert.Equal(t, "+-+--+------+-++----++---+--+++-", signs("acme", Tensor(29, "down"), 1000003))
	assert.Equal(t, []Challenge{
		{"grass chair tower chicken", "village"},
		{"water robot wool jelly", "library"},
	}, key.Challenges(2))
	assert.Equal(t, key.Challenges(2), key.Challenges(9)[:2])

	record := key.Commit(Source{Digest: "abc"}, []string{"Globex", "acme"}, 2)
	assert.Equal(t, "271ad2a99ad1d0a679b7e1d3070ddb85f3e7bd45798a22291575ea9672c11903", record.KeyCommitment)
	assert.Equal(t, "0cef2ab97218b2cfd16712af7009a372cfadeacc0512dd37eddc6f670368c72d", record.Commitment)
	assert.Equal(t, "e003289af7554e62bf6dcaa2d4c250a27aae931c276ec4241907bb6b1d86071d",
		fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(words, " ")))))
}

func TestAKeyIsTheSameHoweverItIsSaved(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(vectorKey + "\r\n")
	require.NoError(t, err)
	for _, file := range []string{vectorKey + "\n", vectorKey + "\r\n\r\n", "\uFEFF" + vectorKey, " " + vectorKey, wide} {
		assert.Equal(t, parsed(t, vectorKey).Commitment(), parsed(t, file).Commitment(), "%q", file)
	}
	assert.NotEqual(t, parsed(t, string(Generate())).Commitment(), parsed(t, string(Generate())).Commitment())
}

func TestWeakAndAmbiguousKeysAreRefused(t *testing.T) {
	for file, cause := range map[string]string{
		"\n":                           "too short",
		vectorKey[:31] + "\r\n":        "too short",
		strings.Repeat(vectorKey, 17):  "too long",
		strings.Repeat("secret", 8):    "too easy",
		"# ours\n" + vectorKey:         "one line",
		`"` + vectorKey + `"`:          "quotes",
		vectorKey + "\xff\x00\x81\x02": "ASCII",
	} {
		_, err := ParseKey([]byte(file))
		require.ErrorContains(t, err, cause)
		assert.NotContains(t, err.Error(), vectorKey[:8])
	}
}

func TestAKeyNeverPrintsItself(t *testing.T) {
	key := parsed(t, vectorKey)
	for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%x"} {
		assert.Equal(t, "(secret key)", fmt.Sprintf(verb, key))
		hidden := fmt.Sprintf(verb, struct{ key Key }{key})
		assert.NotContains(t, hidden, *key.root)
		assert.NotContains(t, hidden, fmt.Sprintf("%x", *key.root))
	}
}

func TestRecipients(t *testing.T) {
	names := []string{"Globex", "ＡＣＭＥ", " acme\u00a0", "", "Mu\u0308ller", "MÜLLER", "Straße", "STRASSE"}
	assert.Equal(t, []string{"acme", "globex", "müller", "strasse"}, Recipients(names))
}

func TestARecordHoldsItsMakerToIt(t *testing.T) {
	key := parsed(t, vectorKey)
	record := key.Commit(Source{URI: "hf://a/b", Digest: "abc"}, []string{"ab", "c"}, 3)
	require.NoError(t, record.Check(key))
	require.ErrorIs(t, record.Check(parsed(t, vectorKey+"0")), ErrWrongKey)
	for cause, edit := range map[string]func(*Record){
		"source":     func(r *Record) { r.Source.Digest = "abd" },
		"recipients": func(r *Record) { r.Recipients = []string{"a", "bc"} },
		"challenges": func(r *Record) { r.Challenges = 2 },
		"committed":  func(r *Record) { r.Challenges = -1 },
		"format 2":   func(r *Record) { r.FormatVersion = 2 },
	} {
		edited := record
		edit(&edited)
		assert.ErrorContains(t, edited.Check(key), cause)
	}
}

func TestOnlyTheFirstAnswerCounts(t *testing.T) {
	require.Len(t, words, Candidates)
	for _, word := range words {
		assert.Equal(t, word, FirstAnswer(" "+word), "no candidate may begin another")
	}
	assert.Equal(t, "tiger", FirstAnswer("It is **Tigers**, or apple, or lemon."))
	assert.Empty(t, FirstAnswer("a pineapple"))
}

func TestChallengeLog10P(t *testing.T) {
	assert.Zero(t, ChallengeLog10P(0, 32))
	assert.InDelta(t, math.Log10(1-math.Pow(255.0/256, 32)), ChallengeLog10P(1, 32), 1e-9)
	assert.InDelta(t, math.Log10((3*255+1.0)/(1<<24)), ChallengeLog10P(2, 3), 1e-9)
	assert.InDelta(t, -256*math.Log10(256), ChallengeLog10P(256, 256), 1e-9)
}
