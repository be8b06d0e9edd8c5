package arch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/weights"
)

const headName = "lm_head.weight"

// extras end the names of an int8 checkpoint's scales, and of buffers that old versions of transformers saved.
var extras = []string{".SCB", ".weight_format", ".attn.bias", ".attention.bias", ".masked_bias", ".inv_freq"}

// shape is [out, in] for a linear layer, and the width for a norm.
func (a *Architecture) shape(role Role) []int {
	queries, keys := a.Heads*a.HeadSize, a.KVHeads*a.HeadSize
	switch role {
	case Query:
		return []int{queries, a.Hidden}
	case Key, Value:
		return []int{keys, a.Hidden}
	case QKV:
		return []int{queries + 2*keys, a.Hidden}
	case Output:
		return []int{a.Hidden, queries}
	case Gate, Up:
		return []int{a.Inner, a.Hidden}
	case GateUp:
		return []int{2 * a.Inner, a.Hidden}
	case Down:
		return []int{a.Hidden, a.Inner}
	case QueryNorm, KeyNorm:
		return []int{a.HeadSize}
	default:
		return []int{a.Hidden}
	}
}

// nameTensors lists the tensors by role. has says which names a folder holds, where there is a choice.
func (a *Architecture) nameTensors(c *config, f family, has func(name string) bool) {
	prefix := f.prefix
	if has(f.finalNorm + ".weight") {
		prefix = "" // saved from the bare decoder, as the first GPT-2 models were
	}
	var biased []Role
	if f.biased != nil {
		biased = f.biased(c)
	}
	named := func(role Role, name string, shape ...int) Tensor {
		return Tensor{Linear: weights.Linear{Name: name}, Role: role, Shape: shape}
	}
	module := func(role Role, name string) []Tensor {
		weight := named(role, name+".weight", a.shape(role)...)
		weight.Transposed = f.transposed && len(weight.Shape) == 2
		if slices.Contains(biased, role) {
			return []Tensor{weight, named(role.Bias(), name+".bias", weight.Shape[0])}
		}
		return []Tensor{weight}
	}

	a.layout = f.layout
	for layer := range c.Layers {
		var block Block
		for _, role := range slices.Sorted(maps.Keys(f.modules)) {
			for _, t := range module(role, fmt.Sprintf("%s%d.%s", prefix+f.blocks, layer, f.modules[role])) {
				if len(t.Shape) == 2 {
					block.Linears = append(block.Linears, t)
				} else {
					block.Vectors = append(block.Vectors, t)
				}
			}
		}
		a.Blocks = append(a.Blocks, block)
	}

	// Of two tied names either may stand for both, and a file that has both keeps both whatever the config says.
	embedding, head := prefix+f.embedding+".weight", headName
	switch {
	case c.Tied && !has(head):
		head = embedding
	case c.Tied && !has(embedding):
		embedding = head
	}
	a.Embedding = named(Embedding, embedding, a.Vocabulary, a.Hidden)
	if f.positions != "" {
		a.Positions = new(named(Positions, prefix+f.positions+".weight", a.Context, a.Hidden))
	}
	a.Head = append([]Tensor{named(Unembedding, head, a.Vocabulary, a.Hidden)}, module(FinalNorm, prefix+f.finalNorm)...)
}

// Tensors lists, once each, all that the model computes with.
func (a *Architecture) Tensors() []Tensor {
	all := []Tensor{a.Embedding}
	if a.Positions != nil {
		all = append(all, *a.Positions)
	}
	for _, block := range a.Blocks {
		all = append(all, block.Tensors()...)
	}
	for _, t := range a.Head {
		if t.Name != a.Embedding.Name {
			all = append(all, t)
		}
	}
	return all
}

// StoredShape is the shape of t in a float checkpoint.
func (t Tensor) StoredShape() []int {
	if t.Transposed {
		return []int{t.Shape[1], t.Shape[0]}
	}
	return t.Shape
}

// check compares a folder with the description.
func (a *Architecture) check(folder *weights.Folder) error {
	known := map[string]bool{}
	for _, t := range a.Tensors() {
		stored, found := folder.Tensor(t.Name)
		want := t.StoredShape()
		if folder.IsInt8() {
			want = t.Shape
		}
		switch {
		case !found:
			return badinput.Errorf("the model has no tensor %s, which its config.json calls for", t.Name)
		case !slices.Equal(stored.Shape, want):
			return badinput.Errorf("tensor %s has shape %v, but config.json calls for %v", t.Name, stored.Shape, want)
		case !stored.IsFloat() && (!folder.IsInt8() || len(t.Shape) != 2):
			return badinput.Errorf("tensor %s is %s, and only F32, F16 and BF16 are supported", t.Name, stored.DType)
		}
		known[t.Name] = true
	}
	// A block that holds more than its family computes with is of some other architecture. A second set of blocks,
	// with or without the prefix, would be published unmarked.
	for _, name := range folder.Names() {
		endsIn := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
		inBlock := strings.HasPrefix(strings.TrimPrefix(name, a.layout.prefix), a.layout.blocks)
		if inBlock && !known[name] && !slices.ContainsFunc(extras, endsIn) {
			return badinput.Errorf("tensor %s has no place in the %s model that config.json describes", name, a.Family)
		}
	}
	return folder.CheckLinears(a.Linears())
}
