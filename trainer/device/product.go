package device

import (
	"runtime"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/gomlx/core/graph"
	"golang.org/x/sys/cpu"
)

// fewRows are multiplied sooner than the other matrix is widened.
const fewRows = 32

// Product multiplies the last axis of x with an axis of the matrix w. It takes w's precision, and gives dtype.
//
// An x86 processor with no instruction for bfloat16 would widen w anew for every few rows, so there it is widened once.
func (d *Device) Product(x, w *graph.Node, axis int, dtype dtypes.DType) *graph.Node {
	x, made := graph.ConvertDType(x, w.DType()), dtype
	if !d.IsGPU && runtime.GOARCH == "amd64" && !cpu.X86.HasAVX512BF16 && x.Shape().Size() > fewRows*x.Shape().Dim(-1) {
		x, w, made = graph.ConvertDType(x, dtypes.Float32), graph.ConvertDType(w, dtypes.Float32), dtypes.Float32
	}
	product := graph.Dot(x, w).WithOutputDType(made).General([]int{x.Rank() - 1}, nil, []int{axis}, nil)
	return graph.ConvertDType(product, dtype)
}
