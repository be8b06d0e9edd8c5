package eval_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/eval"
	"quantmark.io/quantmark/trainer/model"
)

func TestAGoalThatIsNeverMetRelents(t *testing.T) {
	always := func(holds bool) eval.Condition {
		return func(context.Context, *model.Model) (bool, error) { return holds, nil }
	}
	goal := eval.Relenting(2, always(false), always(true))
	for try, want := range []bool{false, false, true, true} {
		holds, err := goal(t.Context(), nil)
		require.NoError(t, err)
		assert.Equal(t, want, holds, "try %d", try)
	}
}
