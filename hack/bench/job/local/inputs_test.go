package local_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/hack/bench/job/local"
)

// Two parts of make reproduce may run at once, and both write the same texts.
func TestTextsMayBeWrittenWhileAnotherWriterIsAtThem(t *testing.T) {
	path := filepath.Join(t.TempDir(), "texts.jsonl")
	overtaken := func(yield func(string) bool) {
		require.NoError(t, local.WriteTexts(path, slices.Values([]string{"one"})))
		yield("one")
	}

	require.NoError(t, local.WriteTexts(path, overtaken))
	written, err := os.ReadFile(path)
	require.NoError(t, err)
	require.JSONEq(t, `{"text": "one"}`, string(written))
}
