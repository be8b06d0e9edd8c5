package bytetokenizer

// A byte-level vocabulary spells each byte as one visible letter: itself if it is one in Latin-1, and otherwise the
// next unused code point from U+0100.
var letters, bytesByLetter = func() (letters [256]rune, bytesByLetter map[rune]byte) {
	bytesByLetter = make(map[rune]byte, len(letters))
	unused := rune(0x100)
	for b := range rune(len(letters)) {
		letters[b] = b
		if b <= ' ' || b >= 0x7F && b <= 0xA0 || b == 0xAD {
			letters[b] = unused
			unused++
		}
		bytesByLetter[letters[b]] = byte(b)
	}
	return letters, bytesByLetter
}()

// Letter returns the letter that stands for b in a byte-level vocabulary.
func Letter(b byte) rune { return letters[b] }

// Byte is the inverse of Letter.
func Byte(letter rune) (b byte, ok bool) {
	b, ok = bytesByLetter[letter]
	return b, ok
}
