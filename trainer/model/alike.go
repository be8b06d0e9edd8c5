package model

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/blas/blas32"
)

// commonTokens is how many of the first tokens are searched. In a BPE vocabulary those are the common ones.
const commonTokens = 4096

// Alike gives some common tokens whose embeddings are nearest to a token's, and so which a model takes for it.
func (m *Model) Alike(token int32, count int) []int32 {
	vector := func() blas32.Vector { return blas32.Vector{N: m.Hidden, Inc: 1, Data: make([]float32, m.Hidden)} }
	own, other := vector(), vector()
	m.readRow(m.Embedding.Name, int(token), own.Data)
	var others []int32
	likeness := make([]float32, min(commonTokens, m.Vocabulary))
	for i := range int32(len(likeness)) {
		m.readRow(m.Embedding.Name, int(i), other.Data)
		if likeness[i] = blas32.Dot(own, other) / blas32.Nrm2(other); i != token {
			others = append(others, i)
		}
	}
	slices.SortStableFunc(others, func(a, b int32) int { return cmp.Compare(likeness[b], likeness[a]) })
	return others[:min(count, len(others))]
}
