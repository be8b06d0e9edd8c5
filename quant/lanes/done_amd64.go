package lanes

import "simd/archsimd"

// Done says that no vector is in use any more.
func Done() {
	if archsimd.X86.AVX() {
		archsimd.ClearAVXUpperBits()
	}
}
