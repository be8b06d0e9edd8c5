package quant

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestMovesAreDifferencesInSteps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cols, seed := rapid.IntRange(1, 70).Draw(t, "cols"), rapid.Uint64().Draw(t, "seed")
		before, after := gaussian(3, cols, Float32, seed), gaussian(3, cols, Float32, seed+1)
		clear(before.Data[2*cols:])
		steps, want := Steps(before), make([]float32, 3*cols)
		for i := range 2 * cols {
			want[i] = (after.Data[i] - before.Data[i]) / steps[i/cols]
		}
		Moves(before, after, steps, after.Data)
		require.Equal(t, want, after.Data)
	})
}
