package model_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"gonum.org/v1/gonum/floats"

	"quantmark.io/quantmark/trainer/model"
)

func TestAlikeTokensHaveTheNearestEmbeddings(t *testing.T) {
	m := load(t, open(t, "tiny", nil), model.Options{})
	table := m.Folder().Matrix(m.Embedding.Linear, nil)
	row := func(token int32) (vector []float64) {
		for _, x := range table.Data[int(token)*table.Cols:][:table.Cols] {
			vector = append(vector, float64(x))
		}
		return vector
	}
	const token = 40
	cosine := func(other int32) float64 { return floats.Dot(row(token), row(other)) / floats.Norm(row(other), 2) }
	var all []int32
	for other := range int32(m.Vocabulary) {
		all = append(all, other)
	}
	slices.SortFunc(all, func(a, b int32) int { return cmp.Compare(cosine(b), cosine(a)) })
	assert.Equal(t, all[1:6], m.Alike(token, 5), "the nearest of all is the token itself")
}
