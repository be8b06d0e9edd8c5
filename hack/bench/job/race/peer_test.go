package race

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"quantmark.io/quantmark/trainer/model"
)

func TestThePeerGetsThePromptsThatAskForTheWholeMark(t *testing.T) {
	mark := []int32{7, 8, 9}
	var batch model.Forest
	end := batch.Grow(model.Root, 1, 2, 3)
	batch.Expect(end, 1, mark...)
	batch.Expect(end-1, 1, mark[0])
	batch.Expect(end-2, 1, mark...)
	batch.Expect(batch.Grow(model.Root, 4), 1, mark[0])

	assert.Equal(t, [][]int32{{1, 2, 3}, {1}}, markedPrompts(batch, mark))
}
