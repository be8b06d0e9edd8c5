package suspect

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/weights"
)

// layerName matches any prefix, the block, the module, and what holds its weights. An unmerged PEFT model has them
// under base_layer, GPTQ and AWQ in qweight, and compressed-tensors in weight_packed.
var layerName = regexp.MustCompile(
	`^(.*?)\b(?:layers|h|blocks)\.(\d{1,6})\.(.+?)(?:\.base_layer)?\.(weight|qweight|weight_packed)$`)

// safetensorsLayers gives the layers of the largest stack of blocks. A smaller one is an image encoder or the like.
func safetensorsLayers(files *weights.Folder) (largest []Layer) {
	stacks, transposed := map[string][]Layer{}, storesTransposed(files)
	for _, name := range files.Names() {
		t, _ := files.Tensor(name)
		match := layerName.FindStringSubmatch(name)
		if match == nil || len(t.Shape) != 2 {
			continue
		}
		prefix, module, holder := match[1], match[3], match[4]
		block, _ := strconv.Atoi(match[2])
		role, mayBeTransposed := arch.LinearRole(module)
		l := Layer{
			Place: Place{block, role}, Name: name, Rows: t.Shape[0], Cols: t.Shape[1],
			Format: string(t.DType), Release: t.Release,
		}
		switch {
		case role == "":
			l.Unreadable = unknownLayer
		case holder != "weight":
			l.Unreadable = unsupported("a packed " + holder)
		default:
			l.decode(files, t, mayBeTransposed && transposed)
		}
		stacks[prefix] = append(stacks[prefix], l)
	}
	for _, prefix := range slices.Sorted(maps.Keys(stacks)) {
		if size(stacks[prefix]) > size(largest) {
			largest = stacks[prefix]
		}
	}
	return largest
}

// storesTransposed tells GPT-2's Conv1D from the layers of the same names in GPT-Neo and nanoGPT, by a shape: the
// layer that ends an MLP has fewer outputs than inputs, and the other oblong ones have more.
func storesTransposed(files *weights.Folder) bool {
	for _, name := range files.Names() {
		t, _ := files.Tensor(name)
		match := layerName.FindStringSubmatch(name)
		if match == nil || len(t.Shape) != 2 || t.Shape[0] == t.Shape[1] || t.Shape[1] == 1 || t.DType == weights.I8 {
			continue
		}
		if role, mayBeTransposed := arch.LinearRole(match[3]); mayBeTransposed {
			return (t.Shape[0] > t.Shape[1]) == (role == arch.Down)
		}
	}
	return true
}

// decode sets how l is read from t. Quantized layers are [out, in] in every family.
func (l *Layer) decode(files *weights.Folder, t weights.Tensor, transposed bool) {
	switch state, is4Bit := find4BitState(files, t.Name); {
	case is4Bit:
		l.decode4Bit(files, t, state)
	case t.DType == weights.I8:
		l.decodeInt8(files, t)
	case t.IsFloat():
		linear := weights.Linear{Name: t.Name, Transposed: transposed}
		l.Rows, l.Cols = files.Shape(linear)
		l.Read = func(from, to int, dst []float32) { files.Rows(linear, from, to, dst) }
	default:
		l.decodeRareFloats(files, t, transposed)
	}
}
