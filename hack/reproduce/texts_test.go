package main

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoArticleLiesOnBothSidesOfTheSplit(t *testing.T) {
	var content []byte
	for paragraph := range 2 {
		for _, title := range "abcde" {
			content = fmt.Appendf(content, `{"title": "%c", "text": "%c%d"}`+"\n", title, title, paragraph)
		}
	}
	parts, err := splitByTitle(content)
	require.NoError(t, err)
	assert.Equal(t, []string{"e0", "e1"}, parts[1])
	assert.Len(t, parts[0], 8)
}
