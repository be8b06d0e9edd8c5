package trainer

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/weights"
)

func TestScratchHoldsOneCopy(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, synthetic.Write(t.Context(), dir, "tiny"))
	r := &run{job: &v1alpha1.WatermarkJob{}}
	defer r.close()
	var err error
	r.source, err = r.openFolder(weights.Open, dir)
	require.NoError(t, err)
	r.architecture, err = arch.Read(r.source)
	require.NoError(t, err)
	scratch := func(copies int) uint64 {
		r.job.Spec.Watermark.Signature = &v1alpha1.Signature{Recipients: make([]string, copies)}
		return estimate(r.architecture, r.source, &r.job.Spec).Scratch()
	}

	assert.Equal(t, scratch(0)+4*uint64(r.architecture.Size()), scratch(100))
}
