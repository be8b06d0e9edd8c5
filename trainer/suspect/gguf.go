package suspect

import (
	"cmp"
	"maps"
	"regexp"
	"strconv"

	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/suspect/gguf"
	"quantmark.io/quantmark/trainer/weights"
)

var (
	ggufName  = regexp.MustCompile(`^blk\.(\d{1,6})\.(.+)\.weight$`)
	ggufRoles = map[string]arch.Role{
		"attn_q": arch.Query, "attn_k": arch.Key, "attn_v": arch.Value, "attn_qkv": arch.QKV,
		"attn_output": arch.Output, "ffn_gate": arch.Gate, "ffn_up": arch.Up, "ffn_down": arch.Down,
	}
)

// ggufKeys is what a GGUF says of its model. Of a split file only the first part says it.
type ggufKeys struct {
	architecture string
	integers     map[string]uint64
}

func ggufLayers(files *weights.Folder, names []string) (layers []Layer, err error) {
	keys := ggufKeys{integers: map[string]uint64{}}
	for _, name := range names {
		content, _ := files.Tensor(name)
		file, err := gguf.Parse(content.Bytes)
		if err != nil {
			return nil, badinput.Errorf("%s is damaged: %w; fetch the file again", name, err)
		}
		keys.architecture = cmp.Or(keys.architecture, file.Strings["general.architecture"])
		maps.Copy(keys.integers, file.Integers)
		for _, t := range file.Tensors {
			if match := ggufName.FindStringSubmatch(t.Name); match != nil && len(t.Shape) == 2 {
				block, _ := strconv.Atoi(match[1])
				layers = append(layers, keys.layer(Place{block, ggufRoles[match[2]]}, t, content.Part(t.From, t.To)))
			}
		}
	}
	return layers, nil
}

func (k ggufKeys) layer(place Place, t gguf.Tensor, stored weights.Tensor) Layer {
	l := Layer{
		Place: place, Name: t.Name, Rows: t.Shape[0], Cols: t.Shape[1], Format: t.Type.String(), Release: stored.Release,
	}
	if k.architecture == "phi3" && l.Role == arch.Up {
		l.Role = arch.GateUp
	}
	storedRow, known := k.rowOrder(l)
	switch {
	case l.Role == "":
		l.Unreadable = unknownLayer
	case !t.Type.Readable():
		l.Unreadable = unsupported(l.Format)
	case !known:
		l.Unreadable = "the order of its rows needs the count of heads, from the GGUF's first part"
	}
	l.Read = func(from, to int, dst []float32) {
		rowSize := t.Type.Size(l.Cols)
		for row := from; row < to; row++ {
			t.Type.Decode(stored.Bytes[storedRow(row)*rowSize:], dst[(row-from)*l.Cols:][:l.Cols])
		}
	}
	return l
}

// rowOrder says where the file keeps each row. For Llama and Mistral, llama.cpp interleaves the two halves of each head
// of the queries and the keys.
func (k ggufKeys) rowOrder(l Layer) (storedRow func(row int) int, known bool) {
	if l.Role != arch.Query && l.Role != arch.Key || k.architecture != "llama" && k.architecture != "" {
		return func(row int) int { return row }, true
	}
	heads := k.integers["llama.attention.head_count"]
	if l.Role == arch.Key {
		heads = cmp.Or(k.integers["llama.attention.head_count_kv"], heads)
	}
	if heads == 0 || heads > uint64(l.Rows) || l.Rows%(2*int(heads)) != 0 {
		return nil, false
	}
	half := l.Rows / int(heads) / 2
	return func(row int) int {
		within := row % (2 * half)
		return row - within + within%half*2 + within/half
	}, true
}
