package device_test

import (
	"runtime/debug"
	"testing"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/device"
)

// resident also counts what a backend holds outside Go's heap.
func resident(t *testing.T) int {
	debug.FreeOSMemory()
	self, err := procfs.Self()
	require.NoError(t, err)
	stat, err := self.Stat()
	require.NoError(t, err)
	return stat.ResidentMemory()
}

func TestMemoryDoesNotGrowWithTheStepsAndComesBack(t *testing.T) {
	const bytes = 140 << 20 // a small model's logits for some hundred tokens
	d, err := device.Open(device.CPU)
	require.NoError(t, err)
	defer d.Close()
	withTwoBuffers := func(length int) *device.Program {
		return d.Program("two buffers", func(inputs []*graph.Node) []*graph.Node {
			x := graph.BroadcastToShape(inputs[0], shapes.Make(dtypes.Float32, length))
			sums := graph.CumSum(x, 0)
			return []*graph.Node{graph.ReduceAllSum(graph.Mul(x, sums))}
		})
	}
	large, small := withTwoBuffers(bytes/4), withTwoBuffers(1<<16)
	step := func() {
		for _, program := range []*device.Program{large, small, small} {
			outputs, err := program.Run(float32(1))
			require.NoError(t, err)
			device.Free(outputs...)
		}
	}

	idle := resident(t)
	step()
	warm := resident(t)
	for range 3 {
		step()
	}
	assert.Less(t, resident(t)-warm, bytes)
	require.NoError(t, d.Reset())
	assert.Less(t, resident(t)-idle, bytes)
}
