package weights

import (
	"iter"
	"slices"
	"strings"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
)

// Linear names the weight of one of a block's linear layers: the tensors that get quantized, and so can be marked.
type Linear struct {
	// Name is the tensor's name in the files, ending in ".weight".
	Name string
	// Transposed is set if a float checkpoint stores it as [in, out], as GPT-2's Conv1D does.
	Transposed bool
}

// sibling names another tensor of the same layer.
func (l Linear) sibling(name string) string { return strings.TrimSuffix(l.Name, "weight") + name }

// CheckLinears refuses a folder in which one of the linears is missing, is no matrix or has the wrong dtype.
func (f *Folder) CheckLinears(linears []Linear) error {
	for _, l := range linears {
		t, found := f.tensors[l.Name]
		switch {
		case !found:
			return badinput.Errorf("the model has no tensor %s: check that its weights belong to its %s",
				l.Name, configFile)
		case len(t.Shape) != 2 || t.Len() == 0:
			return badinput.Errorf("tensor %s has the shape %v, where a matrix is needed", l.Name, t.Shape)
		case !f.IsInt8() && !t.IsFloat():
			return t.notFloat()
		case f.IsInt8() && !f.HoldsInt8(l):
			return badinput.Errorf("tensor %s is not I8 with an F32 scale for each row in %s: save the model again",
				l.Name, l.sibling(scalesName))
		}
	}
	return nil
}

// HoldsInt8 reports whether a matrix is stored as bitsandbytes' int8 codes, with its scales.
func (f *Folder) HoldsInt8(l Linear) bool {
	t, scales := f.tensors[l.Name], f.tensors[l.sibling(scalesName)]
	return t.DType == I8 && scales.DType == F32 && slices.Equal(scales.Shape, t.Shape[:1])
}

// Shape gives a linear's [out, in] size.
func (f *Folder) Shape(l Linear) (rows, cols int) {
	shape := f.tensors[l.Name].Shape
	if l.Transposed && !f.IsInt8() {
		return shape[1], shape[0]
	}
	return shape[0], shape[1]
}

// Matrix reads a linear that CheckLinears accepts as [out, in], de-quantized if the folder is an int8 checkpoint, and
// releases its pages. The result uses buffer if that is large enough.
func (f *Folder) Matrix(l Linear, buffer []float32) quant.Matrix {
	defer f.tensors[l.Name].Release()
	rows, _ := f.Shape(l)
	return f.strip(l, 0, rows, &buffer)
}

// Rows reads a range of a linear's rows into dst, as [out, in]. The linear holds floats, or HoldsInt8.
func (f *Folder) Rows(l Linear, from, to int, dst []float32) { f.strip(l, from, to, &dst) }

// Quantized returns what turns one of the folder's linears, in place, into what a user of q gets.
func (f *Folder) Quantized(q quant.Quantizer) func(w quant.Matrix) {
	return func(w quant.Matrix) { quant.RoundTrip(q, w, f.load, w.Data) }
}

// strips yields ranges of a linear's rows that are small enough for the processor's cache. A multiple of 64 rows
// holds whole groups of every quantizer.
func (f *Folder) strips(l Linear) iter.Seq2[int, int] {
	rows, cols := f.Shape(l)
	return ranges(rows, 64*max(1, 1024/cols))
}

// ranges cuts 0 to total into ranges of the given size. The last may be short.
func ranges(total, size int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for from := 0; from < total; from += size {
			if !yield(from, min(from+size, total)) {
				return
			}
		}
	}
}

// strip reads a range of a linear's rows.
func (f *Folder) strip(l Linear, from, to int, buffer *[]float32) quant.Matrix {
	t := f.tensors[l.Name]
	rows, cols := f.Shape(l)
	w := quant.Matrix{Rows: to - from, Cols: cols, Data: sized(buffer, (to-from)*cols)}
	switch {
	case t.DType == I8:
		codes, scales := f.storedInt8(l, from, to)
		quant.FromInt8(codes, scales, w)
	case l.Transposed:
		transpose(w, func(col, firstRow int, dst []float32) { t.decode(col*rows+from+firstRow, dst) })
	default:
		t.decode(from*cols, w.Data)
	}
	return w
}

// transpose fills dst from its columns; column gives a part of one. Working in blocks keeps both sides in the cache.
func transpose(dst quant.Matrix, column func(col, firstRow int, dst []float32)) {
	const blockRows, blockCols = 256, 16
	block := new([blockCols][blockRows]float32)
	for top, bottom := range ranges(dst.Rows, blockRows) {
		for left, right := range ranges(dst.Cols, blockCols) {
			for col := left; col < right; col++ {
				column(col, top, block[col-left][:bottom-top])
			}
			for r := range bottom - top {
				row := dst.Data[(top+r)*dst.Cols:][left:right]
				for c := range row {
					row[c] = block[c%blockCols][r%blockRows]
				}
			}
		}
	}
}
