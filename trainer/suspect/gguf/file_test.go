package gguf_test

import (
	"encoding/binary"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/suspect/gguf"
)

// file encodes fields after the magic, with a length before each string.
func file(fields ...any) []byte {
	content := []byte("GGUF")
	for _, field := range fields {
		if text, isText := field.(string); isText {
			content = append(binary.LittleEndian.AppendUint64(content, uint64(len(text))), text...)
		} else {
			content, _ = binary.Append(content, binary.LittleEndian, field)
		}
	}
	return content
}

func TestRefusesHeadersThatLie(t *testing.T) {
	type (
		u32 = uint32
		u64 = uint64
	)
	const f32, q80, huge = u32(0), u32(8), u64(1 << 63)
	key, tensor := []any{u32(3), u64(0), u64(1)}, []any{u32(3), u64(1), u64(0), "t"}
	data := make([]byte, 512)
	for want, fields := range map[string][]any{
		"version 50331648":     {u32(3 << 24), u64(0), u64(0)},
		"the limit is":         {u32(3), huge, u64(0)},
		"within its header":    append(key, "k", u32(9), u32(8), huge),
		"unsupported type 9":   append(key, "k", u32(9), u32(9), u64(1), data),
		"impossible alignment": append(key, "general.alignment", u32(4), u32(0)),
		"9 dimensions":         append(tensor, u32(9)),
		"impossible shape":     append(tensor, u32(2), u64(1<<32), u64(1<<32)),
		"cannot hold":          append(tensor, u32(1), u64(33), q80, u64(0), data),
		"past the end":         append(tensor, u32(1), u64(1), f32, ^u64(0), data),
		"overlap": {
			u32(3), u64(2), u64(0), "a", u32(1), u64(100), f32, u64(0), "b", u32(1), u64(100), f32, u64(0), data,
		},
	} {
		_, err := gguf.Parse(file(fields...))
		require.ErrorContains(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	seed, err := os.ReadFile("../testdata/gguf-llama/model-00001-of-00002.gguf")
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, content []byte) {
		parsed, err := gguf.Parse(content)
		if err != nil {
			return
		}
		for _, tensor := range parsed.Tensors {
			count := 1
			for _, length := range tensor.Shape {
				count *= length
			}
			if tensor.Type.Readable() {
				require.Equal(t, tensor.Type.Size(count), tensor.To-tensor.From)
				tensor.Type.Decode(content[tensor.From:tensor.To:tensor.To], make([]float32, count))
			}
		}
	})
}
