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

// buffers end the names of tensors that old versions of transformers saved, and that no version reads.
var buffers = []string{"attn.bias", "attention.bias", ".masked_bias", ".inv_freq"}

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

// locator finds tensors in a folder, and keeps the first fault.
type locator struct {
	folder *weights.Folder
	found  map[string]bool
	err    error
}

func (l *locator) has(name string) bool {
	_, ok := l.folder.Tensor(name)
	return ok
}

func (l *locator) find(role Role, name string, transposed bool, shape ...int) Tensor {
	want := slices.Clone(shape)
	// An int8 checkpoint holds its linears as [out, in] in every family.
	stored, ok := l.folder.Tensor(name)
	if transposed && stored.DType != weights.I8 {
		slices.Reverse(want)
	}
	switch {
	case l.err != nil:
	case !ok:
		l.err = badinput.Errorf("the model has no tensor %s, which its config.json calls for", name)
	case !slices.Equal(stored.Shape, want):
		l.err = badinput.Errorf("tensor %s has shape %v, but config.json calls for %v", name, stored.Shape, want)
	}
	l.found[name] = true
	return Tensor{Linear: weights.Linear{Name: name, Transposed: transposed}, Role: role, Shape: shape}
}

// locateTensors gives each tensor its role, and checks it against the sizes in config.json.
func (a *Architecture) locateTensors(folder *weights.Folder, c *config, f family) error {
	l := &locator{folder: folder, found: map[string]bool{}}
	prefix := f.prefix
	if l.has(f.finalNorm + ".weight") {
		prefix = "" // saved from the bare decoder, as the first GPT-2 models were
	}
	var biased []Role
	if f.biased != nil {
		biased = f.biased(c)
	}
	module := func(role Role, name string) []Tensor {
		shape := a.shape(role)
		tensors := []Tensor{l.find(role, name+".weight", f.transposed && len(shape) == 2, shape...)}
		if slices.Contains(biased, role) {
			tensors = append(tensors, l.find(role.Bias(), name+".bias", false, shape[0]))
		}
		return tensors
	}

	for layer := 0; layer < c.Layers && l.err == nil; layer++ {
		var block Block
		for _, role := range slices.Sorted(maps.Keys(f.modules)) {
			for _, t := range module(role, fmt.Sprintf("%s%s%d.%s", prefix, f.blocks, layer, f.modules[role])) {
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
	case c.Tied && !l.has(head):
		head = embedding
	case c.Tied && !l.has(embedding):
		embedding = head
	}
	a.Embedding = l.find("", embedding, false, a.Vocabulary, a.Hidden).Name
	if f.positions != "" {
		a.Positions = l.find("", prefix+f.positions+".weight", false, a.Context, a.Hidden).Name
	}
	a.Head = append([]Tensor{l.find(Unembedding, head, false, a.Vocabulary, a.Hidden)},
		module(FinalNorm, prefix+f.finalNorm)...)
	if l.err != nil {
		return l.err
	}
	return l.refuseStrays(prefix+f.blocks, a.Family)
}

// refuseStrays refuses a block that holds more than its family computes with: it is some other architecture.
func (l *locator) refuseStrays(blockPrefix, family string) error {
	for _, name := range l.folder.Names() {
		isPart := func(suffix string) bool { return strings.HasSuffix(name, suffix) }
		known := l.found[name] || slices.ContainsFunc(buffers, isPart) || isPart(".SCB") || isPart(".weight_format")
		if strings.HasPrefix(name, blockPrefix) && !known {
			return badinput.Errorf("tensor %s has no place in the %s model that config.json describes", name, family)
		}
	}
	return nil
}
