package weights

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/quant"
)

// The linears of the generated model. Each spans several strips, and one is stored transposed.
var linears = []Linear{{Name: "h.0.up.weight"}, {Name: "h.0.down.weight", Transposed: true}}

func gaussian(first int, dst []float32) {
	random := rand.New(rand.NewPCG(uint64(first), uint64(len(dst))))
	for i := range dst {
		dst[i] = float32(0.05 * random.NormFloat64())
	}
}

// generate writes a model with a companion, and an embedding of more than one piece.
func generate(t testing.TB, p quant.Precision, config string) string {
	dir := t.TempDir()
	_, err := Generate(t.Context(), dir, map[string][]byte{configFile: []byte(config), "LICENSE": []byte("Terms\r\n")},
		[]Generated{
			{"embed.weight", []int{pieceLength/32 + 5, 32}, p, gaussian},
			{"h.0.norm.weight", []int{3}, p, gaussian},
			{"h.0.up.weight", []int{150, 608}, p, gaussian},
			{"h.0.down.weight", []int{288, 300}, p, gaussian},
		})
	require.NoError(t, err)
	return dir
}

func mustOpen(t testing.TB, dir string) *Folder {
	f, err := OpenAny(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func writeFolder(t testing.TB, dir string, files map[string]string) string {
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

func readFile(t testing.TB, dir, name string) string {
	content, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(content)
}

// shard spells out a safetensors file, with size bytes of data.
func shard(header string, size int) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + strings.Repeat("\x01", size)
}

// shardOf is a file with a single float.
func shardOf(name string) string {
	return shard(`{"`+name+`":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}`, 4)
}

func unchanged(source *Folder) func(Linear, quant.Matrix) error {
	return func(l Linear, dst quant.Matrix) error {
		source.Matrix(l, dst.Data)
		return nil
	}
}

// atIntervalEnds moves the weights as far as they may go, up and down in turn.
func atIntervalEnds(source *Folder, preserve []quant.Quantizer) func(Linear, quant.Matrix) error {
	return func(l Linear, dst quant.Matrix) error {
		high := make([]float32, len(dst.Data))
		quant.Intervals(source.Matrix(l, nil), source.tensors[l.Name].Precision(), preserve, dst.Data, high)
		for i := 0; i < len(high); i += 2 {
			dst.Data[i] = high[i]
		}
		return nil
	}
}

func writeMarked(t testing.TB, source *Folder, linears []Linear, marked func(Linear, quant.Matrix) error) *Folder {
	dir := t.TempDir()
	_, err := WriteFullPrecision(t.Context(), dir, source, linears, marked, false)
	require.NoError(t, err)
	return mustOpen(t, dir)
}

func writeInt8(t testing.TB, from *Folder, linears []Linear) *Folder {
	dir := t.TempDir()
	_, err := WriteInt8(t.Context(), dir, from, linears)
	require.NoError(t, err)
	return mustOpen(t, dir)
}
