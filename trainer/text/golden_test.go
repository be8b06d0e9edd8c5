package text_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/text"
)

// A shape is a tiny tokenizer laid out like a real family's, with what transformers makes of testdata/inputs.json.
// hack/golden/text.py writes both.
type shape struct {
	Files   map[string]jsontext.Value `json:"files"`
	Size    int                       `json:"size"`
	Special []int32                   `json:"special"`
	Encoded [][]int32                 `json:"encoded"`
	Plain   []int32                   `json:"plain"`
	Decoded []string                  `json:"decoded"`
	Thinned []string                  `json:"thinned"`
	Chats   [][]int32                 `json:"chats"`
}

func readTestdata[T any](t testing.TB, name string) (content T) {
	data, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &content))
	return content
}

func writeFolder(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return dir
}

func shapeFiles(t testing.TB, name string) map[string]string {
	files := map[string]string{}
	for name, value := range readTestdata[shape](t, "shapes/"+name+".json").Files {
		content := string(value)
		if value.Kind() == '"' {
			require.NoError(t, json.Unmarshal(value, &content))
		}
		files[name] = content
	}
	return files
}

// openShape opens a shape, after setting the files that follow as name and content.
func openShape(t testing.TB, name string, changes ...string) *text.Tokenizer {
	files := shapeFiles(t, name)
	for i := 0; i < len(changes); i += 2 {
		files[changes[i]] = changes[i+1]
	}
	tokenizer, err := text.Open(writeFolder(t, files))
	require.NoError(t, err)
	return tokenizer
}

func TestAgreesWithTransformers(t *testing.T) {
	inputs := readTestdata[struct {
		Texts         []string         `json:"texts"`
		Conversations [][]text.Message `json:"conversations"`
	}](t, "inputs.json")
	entries, err := os.ReadDir("testdata/shapes")
	require.NoError(t, err)
	require.NotEmpty(t, entries)

	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".json")
		t.Run(name, func(t *testing.T) {
			want, tokenizer := readTestdata[shape](t, "shapes/"+entry.Name()), openShape(t, name)
			assert.Equal(t, want.Size, tokenizer.Size())
			var special []int32
			for id := range int32(want.Size) {
				if tokenizer.IsSpecial(id) {
					special = append(special, id)
				}
			}
			assert.Equal(t, want.Special, special)

			assert.Equal(t, want.Plain, tokenizer.EncodePlain(inputs.Texts[1]))
			for i, s := range inputs.Texts {
				assert.Equal(t, want.Encoded[i], append([]int32{}, tokenizer.Encode(s)...), "%q", s)
				assert.Equal(t, want.Decoded[i], tokenizer.Decode(want.Encoded[i]))
				assert.Equal(t, want.Thinned[i], tokenizer.Decode(withoutEveryThird(want.Encoded[i])))
			}

			assert.Equal(t, len(want.Chats) > 0, tokenizer.HasChatTemplate())
			for i, ids := range want.Chats {
				got, err := tokenizer.Chat(inputs.Conversations[i])
				assert.Equal(t, ids, got, "conversation %d", i)
				assert.Equal(t, ids == nil, badinput.Is(err), "conversation %d: %v", i, err)
			}
		})
	}
}

func withoutEveryThird(ids []int32) []int32 {
	var kept []int32
	for i, id := range ids {
		if i%3 != 2 {
			kept = append(kept, id)
		}
	}
	return kept
}
