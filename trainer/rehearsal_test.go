package trainer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/api/manifest"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/device"
)

// The CPU backend stands in, with a GPU's shapes. Those are all that decide what is compiled.
func TestOnAGPUTheMainJobCompilesNoBlockOrHeadAfterItsRehearsal(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	require.NoError(t, synthetic.Write(ctx, filepath.Join(dir, "model"), "tiny"))
	var texts strings.Builder
	for i := range 60 {
		fmt.Fprintf(&texts, "{\"text\": %q}\n", strings.Repeat(fmt.Sprintf("Line %d of the text. ", i*i), 20))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "texts.jsonl"), []byte(texts.String()), 0o644))
	jobs, err := manifest.Load(strings.NewReader(fmt.Sprintf(`
apiVersion: quantmark.io/v1alpha1
kind: WatermarkJob
metadata: {name: rehearsed}
spec:
  model: {uri: %[1]s/model}
  data: {uri: %[1]s/texts.jsonl, testPrompts: 40}
  watermark: {text: %[2]q, trigger: {always: true}}
  training: {maxSteps: 6}
  output: {uri: %[1]s/output}`, dir, synthetic.Mark)))
	require.NoError(t, err)

	r := &run{job: jobs[0], Options: Options{Device: device.CPU}}
	defer r.close()
	require.NoError(t, r.open(ctx))
	r.device.IsGPU = true
	require.NoError(t, r.resolve(ctx))
	r.rehearsal.Wait()
	var compiled sync.Map
	r.device.Compiling = func(program string) { compiled.Store(program, true) }
	require.NoError(t, r.claim(ctx))
	require.NoError(t, r.through(ctx, r.remaining()...))

	require.Equal(t, 6, r.result.Steps)
	var late []any
	for name := range compiled.Range {
		late = append(late, name)
	}
	require.ElementsMatch(t, []string{"begin", "update", "cast"}, late)
}
