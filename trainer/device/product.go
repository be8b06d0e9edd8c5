package device

import (
	"runtime"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"golang.org/x/sys/cpu"
)

// The CPU backend multiplies up to unpackedRows as they lie. For more it first lays the right matrix out anew, which
// up to fewRows, as generation has them, takes longer than the product.
const unpackedRows, fewRows = 4, 64

// widenedAtOnce is how many weights take float32's room at a time. A small model's head would double its size.
const widenedAtOnce = 1 << 22

// Product multiplies the last axis of x with an axis of the matrix w. It takes w's precision, and gives dtype.
//
// An x86 processor with no instruction for bfloat16 would widen w anew for every few rows, so there it is widened once.
func (d *Device) Product(x, w *Node, axis int, dtype dtypes.DType) *Node {
	x, rows := ConvertDType(x, w.DType()), x.Shape().Size()/x.Shape().Dim(-1)
	if d.IsGPU || runtime.GOARCH != "amd64" || cpu.X86.HasAVX512BF16 || rows <= unpackedRows {
		return ConvertDType(dot(x, w, axis, dtype), dtype)
	}
	if length := widenedAtOnce / w.Shape().Dim(1); axis == 1 && w.DType() != dtypes.Float32 && w.Shape().Dim(0) > length {
		var parts []*Node
		for from := 0; from < w.Shape().Dim(0); from += length {
			parts = append(parts, d.Product(x, SliceAxis(w, 0, AxisRange(from, min(from+length, w.Shape().Dim(0)))), 1, dtype))
		}
		return Concatenate(parts, -1)
	}
	x, w = ConvertDType(x, dtypes.Float32), ConvertDType(w, dtypes.Float32)
	if axis == 0 || rows > fewRows {
		return ConvertDType(dot(x, w, axis, dtypes.Float32), dtype)
	}

	// So x takes the right side, where a number of rows that Pad would not give is twice as slow.
	right := Reshape(x, rows, -1)
	if lacking := d.Pad(RowTokens, rows) - rows; lacking > 0 {
		right = Concatenate([]*Node{right, Zeros(x.Graph(), shapes.Make(dtypes.Float32, lacking, x.Shape().Dim(-1)))}, 0)
	}
	product := SliceAxis(Transpose(dot(w, right, 1, dtypes.Float32), 0, 1), 0, AxisRange(0, rows))
	dimensions := x.Shape().Clone().Dimensions
	dimensions[x.Rank()-1] = -1
	return ConvertDType(Reshape(product, dimensions...), dtype)
}

func dot(x, w *Node, axis int, dtype dtypes.DType) *Node {
	return Dot(x, w).WithOutputDType(dtype).General([]int{x.Rank() - 1}, nil, []int{axis}, nil)
}
