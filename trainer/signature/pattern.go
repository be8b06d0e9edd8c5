package signature

import (
	"crypto/aes"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Publisher is the recipient whose pattern the public model carries.
const Publisher = ""

// blockBits is the number of weights whose signs one block of a stream gives.
const blockBits = 8 * aes.BlockSize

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
	bits := make([]byte, (skip+len(dst)+7)/8)
	p.stream.read(first/blockBits, bits)
	for i := range dst {
		at := uint(skip + i)
		dst[i] = [2]float32{1, -1}[bits[at/8]>>(at%8)&1]
	}
}
