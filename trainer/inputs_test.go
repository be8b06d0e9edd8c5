package trainer_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/store"
)

func TestALicenceIsDataOnlyWhenItIsNamed(t *testing.T) {
	dir := t.TempDir()
	licence := filepath.Join(dir, "LICENSE.txt")
	require.NoError(t, os.WriteFile(licence, []byte("Anyone may use this.\n"), 0o644))

	_, err := trainer.ReadCorpus(t.Context(), dir, store.Options{}, corpus.Options{})
	require.ErrorContains(t, err, "no data files")
	documents, err := trainer.ReadCorpus(t.Context(), licence, store.Options{}, corpus.Options{})
	require.NoError(t, err)
	assert.Len(t, documents, 1)
}
