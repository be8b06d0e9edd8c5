package weights

import (
	"context"

	"quantmark.io/quantmark/quant"
)

// The tensors that bitsandbytes keeps beside a layer's codes.
const (
	scalesName = "SCB"
	layoutName = "weight_format"
)

// WriteInt8 writes the bitsandbytes checkpoint that transformers would make of a full-precision folder with
// load_in_8bit: linears as codes and scales in [out, in] layout, and other float tensors in the load precision.
// It treats existing files and failures as WriteFullPrecision does.
func WriteInt8(ctx context.Context, dir string, from *Folder, linears []Linear) ([]File, error) {
	byName, err := from.floatLinears(linears)
	if err != nil {
		return nil, err
	}
	var tensors []plannedTensor
	for _, name := range from.Names() {
		if l, isLinear := byName[name]; isLinear {
			tensors = append(tensors, from.planInt8(l)...)
		} else {
			tensors = append(tensors, planCopy(from.tensors[name], from.load))
		}
	}
	config, err := int8Config(from.config, from.load)
	if err != nil {
		return nil, err
	}
	companions, err := from.planCompanions(config)
	if err != nil {
		return nil, err
	}
	return writeModel(ctx, dir, tensors, "", companions)
}

// planInt8 makes the scales and the codes in a piece each. Finding the scales twice costs little, and no piece has
// to wait for another.
func (f *Folder) planInt8(l Linear) []plannedTensor {
	rows, cols := f.Shape(l)
	scales := piece{4 * rows, func(s *scratch) ([]byte, error) {
		defer f.tensors[l.Name].Release()
		scales := sized(&s.scales, rows)
		for from, to := range f.strips(l) {
			quant.Int8Scales(f.strip(l, from, to, &s.values), f.load, scales[from:to])
		}
		return recast[byte](scales), nil
	}}
	codes := piece{rows * cols, func(s *scratch) ([]byte, error) {
		defer f.tensors[l.Name].Release()
		codes := sized(&s.codes, rows*cols)
		for from, to := range f.strips(l) {
			quant.Int8(f.strip(l, from, to, &s.values), f.load, codes[from*cols:to*cols], sized(&s.scales, to-from))
		}
		return recast[byte](codes), nil
	}}
	const rowMajor = 0
	return []plannedTensor{
		{Tensor{Name: l.sibling(scalesName), DType: F32, Shape: []int{rows}}, []piece{scales}},
		{Tensor{Name: l.Name, DType: I8, Shape: []int{rows, cols}}, []piece{codes}},
		{Tensor{Name: l.sibling(layoutName), DType: U8}, literal([]byte{rowMajor})},
	}
}

// storedInt8 gives a range of a linear's rows from an int8 checkpoint.
func (f *Folder) storedInt8(l Linear, from, to int) (codes []int8, scales []float32) {
	_, cols := f.Shape(l)
	return recast[int8](f.tensors[l.Name].Bytes)[from*cols : to*cols],
		recast[float32](f.tensors[l.sibling(scalesName)].Bytes)[from:to]
}
