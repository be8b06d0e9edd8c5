package weights

import (
	"context"
	"fmt"

	"quantmark.io/quantmark/quant"
)

// WriteFullPrecision writes the source to dir with its linears replaced. marked fills dst, in [out, in] layout, and is
// called once for each linear, for several at a time. Float tensors are stored as F32, or each in its source's dtype
// with keepSourceDType. The companion files, config.json among them, are copied as they are.
//
// The same inputs give the same bytes. No existing file is overwritten, and a failure leaves no file behind.
func WriteFullPrecision(ctx context.Context, dir string, source *Folder, linears []Linear,
	marked func(l Linear, dst quant.Matrix) error, keepSourceDType bool,
) ([]File, error) {
	byName, err := source.floatLinears(linears)
	if err != nil {
		return nil, err
	}
	var tensors []plannedTensor
	var indexDType string
	for _, name := range source.Names() {
		t, precision := source.tensors[name], quant.Float32
		if keepSourceDType && t.IsFloat() {
			precision = t.Precision()
		}
		// With no dtype in config.json, transformers would go by the tensors and load the artifact in another
		// precision than the source. It asks the index first.
		if source.storage.dtype() == "" && t.IsFloat() && precision != source.load {
			indexDType = source.load.String()
		}
		if l, isLinear := byName[name]; isLinear {
			tensors = append(tensors, source.planMarked(l, precision, marked))
		} else {
			tensors = append(tensors, planCopy(t, precision))
		}
	}
	companions, err := source.planCompanions(source.config)
	if err != nil {
		return nil, err
	}
	return writeModel(ctx, dir, tensors, indexDType, companions)
}

func (f *Folder) planMarked(l Linear, p quant.Precision, marked func(Linear, quant.Matrix) error) plannedTensor {
	rows, cols := f.Shape(l)
	t := plannedTensor{Tensor: Tensor{Name: l.Name, DType: floatTypes[p], Shape: f.tensors[l.Name].Shape}}
	t.pieces = []piece{{t.size(), func(s *scratch) ([]byte, error) {
		values := sized(&s.values, rows*cols)
		if err := marked(l, quant.Matrix{Rows: rows, Cols: cols, Data: values}); err != nil {
			return nil, fmt.Errorf("tensor %s: %w", l.Name, err)
		}
		if !l.Transposed {
			return encode(values, p), nil
		}
		stored := quant.Matrix{Rows: cols, Cols: rows, Data: sized(&s.other, rows*cols)}
		transpose(stored, func(row, first int, dst []float32) { copy(dst, values[row*cols+first:]) })
		return encode(stored.Data, p), nil
	}}}
	return t
}

// floatLinears checks the linears of a folder that has to be in full precision, and indexes them by name.
func (f *Folder) floatLinears(linears []Linear) (map[string]Linear, error) {
	if err := f.storage.requireFloats(); err != nil {
		return nil, err
	}
	byName := make(map[string]Linear, len(linears))
	for _, l := range linears {
		byName[l.Name] = l
	}
	return byName, f.CheckLinears(linears)
}
