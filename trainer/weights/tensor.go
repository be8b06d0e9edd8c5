package weights

import (
	"encoding/binary"
	"math"
	"os"
	"slices"
	"sync"
	"unsafe"

	"github.com/x448/float16"
	"golang.org/x/sys/unix"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
)

// DType is an element type, as safetensors spells it.
type DType string

// The types that this package computes with. Tensors of other types are only carried along.
const (
	F32  DType = "F32"
	F16  DType = "F16"
	BF16 DType = "BF16"
	I8   DType = "I8"
	U8   DType = "U8"
)

var elementSizes = map[DType]int{
	"BOOL": 1, U8: 1, I8: 1, "F8_E4M3": 1, "F8_E5M2": 1, "F8_E8M0": 1,
	"U16": 2, "I16": 2, F16: 2, BF16: 2,
	"U32": 4, "I32": 4, F32: 4,
	"U64": 8, "I64": 8, "F64": 8, "C64": 8,
}

// floatTypes is indexed by quant.Precision.
var floatTypes = []DType{quant.Float32: F32, quant.Float16: F16, quant.BFloat16: BF16}

// Tensor is one entry of a safetensors file. Bytes is read-only, and valid until its Folder is closed.
type Tensor struct {
	Name  string
	DType DType
	Shape []int
	Bytes []byte

	// file is the mapping of shard that holds Bytes, from offset on.
	shard  string
	file   []byte
	offset int
}

// Place says in which of its folder's files Bytes are, and from where on.
func (t Tensor) Place() (shard string, offset int64) { return t.shard, int64(t.offset) }

// Len is the number of elements.
func (t Tensor) Len() int {
	count := 1
	for _, size := range t.Shape {
		count *= size
	}
	return count
}

// Part is a range of a tensor's elements, which can be read and released by itself.
func (t Tensor) Part(from, to int) Tensor {
	size := elementSizes[t.DType]
	t.Shape, t.Bytes, t.offset = []int{to - from}, t.Bytes[from*size:to*size], t.offset+from*size
	return t
}

// IsFloat reports whether the tensor is F32, F16 or BF16, which Precision, Float32 and CheckFinite require.
func (t Tensor) IsFloat() bool { return slices.Contains(floatTypes, t.DType) }

// Precision is the grid on which a float tensor's values lie.
func (t Tensor) Precision() quant.Precision {
	return quant.Precision(slices.Index(floatTypes, t.DType))
}

// Float32 writes a float tensor's Len values to dst, in the order in which they are stored.
func (t Tensor) Float32(dst []float32) { t.decode(0, dst[:t.Len()]) }

// CheckFinite refuses a tensor that holds a NaN or an infinity, or no floats at all. It releases the pages.
func (t Tensor) CheckFinite() error {
	if !t.IsFloat() {
		return t.notFloat()
	}
	for from, to := range ranges(t.Len(), 16*pieceLength) {
		err := t.checkFinite(from, to)
		if t.release(from, to-from); err != nil {
			return err
		}
	}
	return nil
}

func (t Tensor) checkFinite(from, to int) error {
	// Adding one to an exponent of all ones carries into the sign bit. That tests eight bytes at a time.
	var exponents, ones uint64
	switch t.Precision() {
	case quant.Float32:
		exponents, ones = 0x7f800000_7f800000, 0x00800000_00800000
	case quant.Float16:
		exponents, ones = 0x7c00_7c00_7c00_7c00, 0x0400_0400_0400_0400
	case quant.BFloat16:
		exponents, ones = 0x7f80_7f80_7f80_7f80, 0x0080_0080_0080_0080
	}
	signs, rest := exponents+ones, t.Bytes[from*elementSizes[t.DType]:to*elementSizes[t.DType]]
	for len(rest) >= 8 && (binary.LittleEndian.Uint64(rest)&exponents+ones)&signs == 0 {
		rest = rest[8:]
	}
	var value [1]float32
	for i := to - len(rest)/elementSizes[t.DType]; i < to; i++ {
		t.decode(i, value[:])
		if x := float64(value[0]); math.IsNaN(x) || math.IsInf(x, 0) {
			return badinput.Errorf("tensor %s holds %v at element %d: use a checkpoint with finite weights",
				t.Name, x, i)
		}
	}
	return nil
}

func (t Tensor) notFloat() error {
	return badinput.Errorf("tensor %s is %s, not F32, F16 or BF16: if the model is already quantized, "+
		"use its full-precision original", t.Name, t.DType)
}

// Release gives the tensor's pages back to the operating system. Bytes stays valid, and is paged in again on use.
func (t Tensor) Release() { t.release(0, t.Len()) }

func (t Tensor) release(first, count int) {
	if t.file == nil {
		return
	}
	from := t.offset + first*elementSizes[t.DType]
	// This is only advice: if it fails, the pages stay until memory runs short.
	_ = unix.Madvise(t.file[from-from%os.Getpagesize():from+count*elementSizes[t.DType]], unix.MADV_DONTNEED)
}

var float16Values = sync.OnceValue(func() *[1 << 16]float32 {
	var values [1 << 16]float32
	for bits := range values {
		values[bits] = float16.Frombits(uint16(bits)).Float32()
	}
	return &values
})

// decode fills dst with the values from element first on.
func (t Tensor) decode(first int, dst []float32) {
	src := t.Bytes[first*elementSizes[t.DType]:]
	switch t.DType {
	case F32:
		copy(recast[byte](dst), src)
	case F16:
		values := float16Values()
		for i, bits := range recast[uint16](src)[:len(dst)] {
			dst[i] = values[bits]
		}
	case BF16:
		pairs := recast[uint64](dst)
		for i, pair := range recast[uint32](src)[:len(pairs)] {
			pairs[i] = uint64(pair<<16) | uint64(pair>>16)<<48
		}
		if last := len(dst) - 1; last%2 == 0 {
			dst[last] = math.Float32frombits(uint32(recast[uint16](src)[last]) << 16)
		}
	default:
		panic(t.notFloat())
	}
}

// encode rounds values to the precision and returns their bytes, which take the place of values.
func encode(values []float32, precision quant.Precision) []byte {
	if precision == quant.Float32 {
		return recast[byte](values)
	}
	precision.RoundAll(values)
	halves := recast[uint16](values)[:len(values)]
	for i, x := range values {
		if precision == quant.BFloat16 {
			halves[i] = uint16(math.Float32bits(x) >> 16)
		} else {
			halves[i] = float16.Fromfloat32(x).Bits()
		}
	}
	return recast[byte](halves)
}

type element interface {
	byte | int8 | uint16 | uint32 | uint64 | float32
}

// recast views the same memory as another element type. Safetensors is little-endian and may be unaligned; amd64 and
// arm64 agree with the first and tolerate the second.
func recast[To, From element](values []From) []To {
	count := len(values) * int(unsafe.Sizeof(From(0))) / int(unsafe.Sizeof(To(0)))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(values))), count)
}
