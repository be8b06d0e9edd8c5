package signature

import (
	"crypto/aes"
	"fmt"
	"simd"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"quantmark.io/quantmark/quant/lanes"
)

// Publisher is the recipient whose pattern the public model carries.
const Publisher = ""

// The number of weights whose signs one block of a stream gives, and one word of it.
const blockBits, wordBits = 8 * aes.BlockSize, 32

const signBit = 1 << 31

// toSigns holds, for each bit of a word, the factor that takes it to the place of a float's sign.
var toSigns = func() (factors [wordBits]uint32) {
	for bit := range factors {
		factors[bit] = signBit >> bit
	}
	return factors
}()

// Canonical is a recipient's name as the format spells it, whatever its case, its Unicode form and the space around it.
func Canonical(recipient string) string {
	return strings.TrimSpace(norm.NFKC.String(cases.Fold().String(norm.NFKC.String(recipient))))
}

// Recipients gives names in their canonical form, sorted, once each, and without the Publisher.
func Recipients(names []string) []string {
	canonical := []string{}
	for _, name := range names {
		if name = Canonical(name); name != Publisher {
			canonical = append(canonical, name)
		}
	}
	slices.Sort(canonical)
	return slices.Compact(canonical)
}

// Tensor labels a linear layer by its block and its role in package arch, since files disagree about its name.
func Tensor(block int, role string) string { return fmt.Sprintf("%d.%s", block, role) }

// Pattern is a sign for each weight of one tensor. Weights are counted along the rows of its [out, in] layout, so row
// r begins at weight r*in. It is safe for concurrent use.
type Pattern struct{ stream stream }

// Pattern gives a recipient's signs for the tensor with a label from Tensor.
func (k Key) Pattern(recipient, tensor string) Pattern {
	return Pattern{k.stream("pattern", Canonical(recipient), tensor)}
}

// Signs fills dst with +1 and -1, for the weights from first on.
func (p Pattern) Signs(first int, dst []float32) {
	skip := first % blockBits
	words := make([]uint32, (skip+len(dst))/wordBits+2)
	p.read(first/blockBits, words)
	spreadSigns(dst, words, skip)
}

// read fills words from a block of the stream on. Like package weights, it takes the machine for little-endian.
func (p Pattern) read(block int, words []uint32) {
	p.stream.read(block, unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), 4*len(words)))
}

// spreadSigns takes the bits from skip on, and a word to spare after them.
func spreadSigns(dst []float32, words []uint32, skip int) {
	defer lanes.Done()
	sign, one, spread := simd.BroadcastUint32s(signBit), simd.BroadcastFloat32s(1).ToBits(), simd.LoadUint32s(toSigns[:])
	for i := 0; i < len(dst); i += one.Len() {
		at := uint(skip + i)
		word := (uint64(words[at/wordBits+1])<<wordBits | uint64(words[at/wordBits])) >> (at % wordBits)
		simd.BroadcastUint32s(uint32(word)).Mul(spread).And(sign).Or(one).BitsToFloat32().StorePart(dst[i:])
	}
}
