// Package lanes keeps vector code from slowing the code around it.
//
// Go's scalar floats and its SHA-256 use the old SSE encoding. While the upper halves of the vector registers are in
// use, AMD's Zen 2 and 3 take a fault of about 100 cycles at each change between that and the new encoding, and the
// compiler does not clear them. So a function that loads vectors calls Done after its last. It shifts them only by
// constants, and broadcasts no float 0, since for both the compiler puts an old instruction inside the loop.
package lanes

// Most is at least the number of 32-bit lanes in a vector, on any machine.
const Most = 64

// Sum adds the lanes that a vector was stored to.
func Sum(each []float32) (sum float64) {
	for _, x := range each {
		sum += float64(x)
	}
	return sum
}
