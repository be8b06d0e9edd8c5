package corpus_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/text"
)

func sample(t require.TestingT, options corpus.Options, files ...[]string) []corpus.Document {
	var streams []corpus.File
	for _, lines := range files {
		streams = append(streams, stream("a.txt", strings.NewReader(strings.Join(lines, "\n"))))
	}
	documents, err := corpus.Read(context.Background(), streams, options)
	require.NoError(t, err)
	return documents
}

func TestSampleIgnoresOrderAndDuplicates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`[abA][abA ]{0,4}`), 1, 80).Draw(t, "lines")
		seed, limit := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(1, 12).Draw(t, "limit")
		all := sample(t, corpus.Options{Seed: seed}, lines)

		distinct := map[string]bool{}
		for _, line := range lines {
			distinct[strings.ToLower(strings.ReplaceAll(line, " ", ""))] = true
		}
		require.Len(t, all, len(distinct))

		shuffled := rapid.Permutation(slices.Concat(lines, lines[:len(lines)/2])).Draw(t, "shuffled")
		some := sample(t, corpus.Options{Seed: seed, Limit: limit}, shuffled[:1], shuffled[1:])
		assert.Equal(t, all[:min(limit, len(all))], some)
	})
}

func TestSeedChoosesTheSample(t *testing.T) {
	lines := strings.Split("abcdefghijklmnopqrstuvwxyz", "")
	assert.NotEqual(t, sample(t, corpus.Options{Limit: 5}, lines), sample(t, corpus.Options{Limit: 5, Seed: 1}, lines))
}

func TestLongDocumentsAreCutAtTheSameWord(t *testing.T) {
	lines := []string{strings.Repeat("né ", 9000), strings.Repeat("Né   ", 9000) + "and more"}
	want := strings.TrimSpace(strings.Repeat("né ", corpus.MaxCharacters/2))
	assert.Equal(t, []string{want}, texts(sample(t, corpus.Options{}, lines)))
}

// generated is a file of n records that is never held whole. It calls atEnd while the sample is still being held.
func generated(name string, n int, atEnd func()) corpus.File {
	out, in := io.Pipe()
	go func() {
		filler := strings.Repeat("Some words, and more. ", 100)
		_, _ = io.WriteString(in, "[")
		for i := range n {
			_, _ = fmt.Fprintf(in, `{"text": "%d %s"},`, i, filler)
		}
		atEnd()
		_, _ = io.WriteString(in, "null]")
		_ = in.Close()
	}()
	return stream(name, out)
}

func TestMemoryDoesNotGrowWithTheData(t *testing.T) {
	var memory runtime.MemStats
	file := generated("one line.json", 32_000, func() { // 70 MB, which is also more than one record may be
		runtime.GC()
		runtime.ReadMemStats(&memory)
	})
	documents, err := corpus.Read(t.Context(), []corpus.File{file}, corpus.Options{Limit: 100})
	require.NoError(t, err)
	assert.Len(t, documents, 100)
	assert.Less(t, memory.HeapAlloc, uint64(20<<20))
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, strings.Repeat("a", len(p))), nil }

func TestAnEndlessRecordIsRefused(t *testing.T) {
	for name, start := range map[string]string{"a.txt": "a\n", "a.csv": "text\n\"", "a.json": "\n\""} {
		file := stream(name, io.MultiReader(strings.NewReader(start), endless{}))
		_, err := corpus.Read(t.Context(), []corpus.File{file}, corpus.Options{})
		assert.ErrorContains(t, err, name+" line 2: a record is over 64 MiB")
	}
}

func TestBrokenStreamsAreTransient(t *testing.T) {
	reset := fmt.Errorf("connection reset: %w", io.ErrUnexpectedEOF)
	files := []corpus.File{{Name: "a.txt", Open: func() (io.ReadCloser, error) { return nil, reset }}}
	for name, start := range map[string]string{
		"a.jsonl": `{"text": "a"}`, "a.csv": "text\n\"a", "a.txt": "caf\xc3", "a.parquet": "PAR1",
		"a.txt.gz": gzipped(t, "a")[:12], "b.txt": "",
	} {
		files = append(files, stream(name, io.MultiReader(strings.NewReader(start), iotest.ErrReader(reset))))
	}
	for _, file := range files {
		_, err := corpus.Read(t.Context(), []corpus.File{file}, corpus.Options{})
		assert.ErrorIs(t, err, reset, file.Name)
		assert.False(t, badinput.Is(err), file.Name)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := corpus.Read(ctx, []corpus.File{stream("a.txt", endless{})}, corpus.Options{})
	assert.True(t, errors.Is(err, context.Canceled) && !badinput.Is(err), err)
}

func TestNothingToRead(t *testing.T) {
	for want, files := range map[string][]corpus.File{
		"no data files":                nil,
		"a.xlsx: unknown format":       {stream("a.xlsx", endless{})},
		"a.csv: no text in any record": {stream("a.csv", strings.NewReader("\n"))},
	} {
		_, err := corpus.Read(t.Context(), files, corpus.Options{})
		assert.ErrorContains(t, err, want)
		assert.True(t, badinput.Is(err), want)
	}
}

func TestIsData(t *testing.T) {
	for _, name := range []string{"a.jsonl", "2024/Part-0.JSON.gz", "readme_set.txt", "license.csv", "./a.parquet"} {
		assert.True(t, corpus.IsData(name), name)
	}
	for _, name := range []string{
		"README.md", "README.txt", "docs/LICENSE.txt", ".hidden.jsonl", ".cache/a.json", "__MACOSX/a.csv", "a/._b.csv",
		"README_zh.txt", "_SUCCESS", "~$a.csv", "dataset_info.json", "a.gz", "a.jsonl.crc",
	} {
		assert.False(t, corpus.IsData(name), name)
	}
}

func TestDigestTellsSamplesApart(t *testing.T) {
	seen := map[string]bool{}
	for _, documents := range [][]corpus.Document{
		{{Text: "ab"}},
		{{Text: "a"}, {Text: "b"}},
		{{Text: "b"}, {Text: "a"}},
		{{Text: "ab", Messages: []text.Message{{Role: "user", Content: "ab"}}}},
		{{Text: "ab", Messages: []text.Message{{Role: "system", Content: "ab"}}}},
	} {
		assert.False(t, seen[corpus.Digest(documents)], documents)
		seen[corpus.Digest(documents)] = true
	}
}

func BenchmarkRead(b *testing.B) {
	const records = 20_000
	b.SetBytes(records * 2220)
	for b.Loop() {
		_, err := corpus.Read(b.Context(), []corpus.File{generated("a.json", records, func() {})}, corpus.Options{})
		require.NoError(b, err)
	}
}
