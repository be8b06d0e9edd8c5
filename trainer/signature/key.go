// Package signature derives all that a publisher's key determines: a pattern of signs for each recipient and tensor,
// the challenges, and the commitment to both. It also writes a pattern into weights, and scores weights against it.
//
// The derivation is a stored format, since a model signed today must verify in years. docs/signatures.md specifies it.
package signature

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Version is the format that this package derives. salt carries it into every derived value.
const (
	Version = 1
	salt    = "quantmark signature v1"
)

// Whoever has a signed model and its original can test guesses at the key offline, so a weak one is refused.
const (
	shortestKey, longestKey = 32, 1024
	fewestDistinct          = 8
)

// Key is a publisher's secret. Get one from ParseKey.
type Key struct {
	// root is behind a pointer to a string, which fmt does not follow even where it cannot call Format.
	root *string
}

// Format hides the key from every verb.
func (Key) Format(f fmt.State, _ rune) { _, _ = fmt.Fprint(f, "(secret key)") }

// Generate returns the content of a new key file: 256 random bits in hex.
func Generate() []byte {
	var secret [32]byte
	_, _ = rand.Read(secret[:]) // it never fails
	return fmt.Appendf(nil, "%x\n", secret)
}

// ParseKey reads a key file. The encoding, and the space around the key, do not change it. No error quotes the file.
func ParseKey(file []byte) (Key, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	if err != nil {
		return Key{}, err
	}
	text := strings.TrimSpace(string(decoded))
	if err := checkKey(text); err != nil {
		return Key{}, fmt.Errorf("%w; quantmark keygen makes a good one", err)
	}
	root, err := hkdf.Extract(sha256.New, []byte(text), []byte(salt))
	return Key{new(string(root))}, err
}

func checkKey(text string) error {
	// A comment, a second line or a shell's quotes would otherwise become part of the key, and turn a match into a miss.
	isForeign := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }
	switch {
	case strings.ContainsFunc(text, isForeign):
		return errors.New("the key must be one line of ASCII text with no spaces or quotes, in UTF-8 or with a BOM")
	case len(text) < shortestKey:
		return fmt.Errorf("the key is too short: it needs at least %d characters", shortestKey)
	case len(text) > longestKey:
		return fmt.Errorf("the key is too long: it may have at most %d characters", longestKey)
	case len(slices.Compact(slices.Sorted(slices.Values([]byte(text))))) < fewestDistinct:
		return fmt.Errorf("the key is too easy to guess: it needs at least %d different characters", fewestDistinct)
	}
	return nil
}

// derive gives 32 bytes that depend on the key and on each field. Their lengths keep the fields apart.
func (k Key) derive(fields ...string) []byte {
	var info []byte
	for _, field := range fields {
		info = append(binary.BigEndian.AppendUint32(info, uint32(len(field))), field...)
	}
	derived, err := hkdf.Expand(sha256.New, []byte(*k.root), string(info), sha256.Size)
	if err != nil {
		panic(err) // only for a length that HKDF cannot give
	}
	return derived
}

// stream is endless keyed bytes: AES-256 in counter mode, which can start at any block.
type stream struct{ block cipher.Block }

func (k Key) stream(fields ...string) stream {
	block, err := aes.NewCipher(k.derive(fields...))
	if err != nil {
		panic(err) // only for a key of another size
	}
	return stream{block}
}

func (s stream) read(firstBlock int, dst []byte) {
	var counter [aes.BlockSize]byte
	binary.BigEndian.PutUint64(counter[8:], uint64(firstBlock))
	clear(dst)
	cipher.NewCTR(s.block, counter[:]).XORKeyStream(dst, dst)
}
