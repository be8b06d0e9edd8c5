package text_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/text/bytetokenizer"
)

func TestContinuationAddsNothingToTheText(t *testing.T) {
	for _, name := range []string{"smollm2", "llama3", "llama2", "llama2-legacy", "mistral", "phi3", "gemma"} {
		tokenizer := openShape(t, name)
		words := rapid.StringOf(rapid.RuneFrom([]rune("the You\n.é灯🔬1")))
		rapid.Check(t, func(t *rapid.T) {
			prompt, mark := "A"+words.Draw(t, "prompt"), words.Draw(t, "mark")
			ids := slices.Concat(tokenizer.Encode(prompt), tokenizer.Continuation(mark))
			assert.Equal(t, prompt+mark, tokenizer.Decode(ids), name)
		})
	}
	prefixed := openShape(t, "flags")
	assert.Equal(t, " You", prefixed.Decode(prefixed.EncodePlain("You")))
	assert.Equal(t, "You", prefixed.Decode(prefixed.Continuation("You")))
}

func TestDecodeGivesValidTextForAnyIDs(t *testing.T) {
	for _, name := range []string{"gpt2", "llama2"} {
		tokenizer := openShape(t, name)
		rapid.Check(t, func(t *rapid.T) {
			ids := rapid.SliceOf(rapid.Int32Range(-2, int32(tokenizer.Size())+2)).Draw(t, "ids")
			assert.True(t, utf8.ValidString(tokenizer.Decode(ids)))
		})
	}
}

// In quadratic time this would run into the timeout of go test.
func TestVeryLongWords(t *testing.T) {
	for _, name := range []string{"llama3", "gemma"} {
		tokenizer := openShape(t, name)
		for _, unit := range []string{"a", " "} {
			word := strings.Repeat(unit, 400_000)
			assert.True(t, word == tokenizer.Decode(tokenizer.Encode(word)), "%s, %q", name, unit)
		}
	}
}

func TestStartAndEndTokens(t *testing.T) {
	llama := openShape(t, "llama2",
		"generation_config.json", `{"eos_token_id": [7, 9, 99999]}`,
		"config.json", `{"model_type": "llama", "eos_token_id": 7, "bos_token_id": null}`)
	assert.Equal(t, []int32{7, 9, 2}, llama.EndTokens())
	assert.Equal(t, []int32{1}, llama.Start())

	chat := openShape(t, "smollm2")
	assert.Equal(t, chat.EncodePlain("<|endoftext|>"), chat.Start())
	assert.Equal(t, chat.EncodePlain("<|im_end|>"), chat.EndTokens())

	bare := openShape(t, "metaspace")
	assert.Empty(t, bare.EndTokens())
	assert.Equal(t, "\n", bare.Decode(bare.Start()))
}

func TestByteTokenizer(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, bytetokenizer.Write(dir))
	tokenizer, err := text.Open(dir)
	require.NoError(t, err)
	assert.Equal(t, bytetokenizer.Size, tokenizer.Size())
	assert.Equal(t, []int32{'a', ' ', 0xC3, 0xA9, '\n', bytetokenizer.EndID}, tokenizer.Encode("a é\n<|endoftext|>"))
	assert.Equal(t, []int32{bytetokenizer.EndID}, tokenizer.EndTokens())
}

const tinyModel = `"model": {"type": "BPE", "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"]}`

func TestFilesMayHaveAByteOrderMark(t *testing.T) {
	tokenizer, err := text.Open(writeFolder(t, map[string]string{"tokenizer.json": "\uFEFF{" + tinyModel + "}\r\n"}))
	require.NoError(t, err)
	assert.Equal(t, []int32{1, 2}, tokenizer.Encode("bab"))
}

func TestRefusesByName(t *testing.T) {
	stage := func(name, component string) string { return `{"` + name + `": ` + component + `, ` + tinyModel + `}` }
	split := func(regex string) string {
		return stage("pre_tokenizer", `{"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "`+regex+`"}}`)
	}
	for want, file := range map[string]string{
		"has no tokenizer.json":        "",
		"tokenizer.json is damaged":    `{"model": {"vocab": {"a"`,
		`model type "Unigram"`:         `{"model": {"type": "Unigram", "vocab": [["a", -1.0]]}}`,
		"no BPE vocabulary and merges": `{"model": {"vocab": {"a": 0}}}`,
		`"dropout"`:                    `{"model": {"dropout": 0.1, "vocab": {"a": 0}, "merges": []}}`,
		`"end_of_word_suffix"`:         `{"model": {"end_of_word_suffix": "</w>", "vocab": {"a": 0}, "merges": []}}`,
		"has id 2000000000":            `{"model": {"vocab": {"a": 2000000000}, "merges": []}}`,
		`merge ["a" "c"]`:              `{"model": {"vocab": {"a": 0}, "merges": ["a c"]}}`,
		`normalizer "Precompiled"`: stage("normalizer", `{"type": "Sequence",
			"normalizers": [{"type": "Precompiled"}]}`),
		"lengthens": stage("normalizer", `{"type": "Replace",
			"pattern": {"String": "a"}, "content": "aa"}`),
		`pre_tokenizer "Whitespace"`:  stage("pre_tokenizer", `{"type": "Whitespace"}`),
		`Split behavior "Removed"`:    stage("pre_tokenizer", `{"type": "Split", "behavior": "Removed"}`),
		`it uses \w`:                  split(`\\w+`),
		"it uses &&":                  split(`[a&&b]`),
		"(?=":                         split(`a(?=b)`),
		"matches the empty string":    split(`a*`),
		`post_processor "Roberta"`:    stage("post_processor", `{"type": "Roberta"}`),
		`decoder "CTC"`:               stage("decoder", `{"type": "CTC"}`),
		"hold the input exactly once": stage("post_processor", `{"type": "TemplateProcessing"}`),
		"id 3, which is not in the voc": stage("post_processor", `{"type": "TemplateProcessing",
			"single": [{"SpecialToken": {"id": "s"}}, {"Sequence": {}}], "special_tokens": {"s": {"ids": [3]}}}`),
	} {
		files := map[string]string{}
		if file != "" {
			files["tokenizer.json"] = file
		}
		assertRefused(t, files, want)
	}
	for want, config := range map[string]string{
		`tokenizer_class "BertTokenizer"`: `{"tokenizer_class": "BertTokenizerFast"}`,
		"split_special_tokens":            `{"split_special_tokens": true}`,
	} {
		assertRefused(t, withConfig("{"+tinyModel+"}", config), want)
	}
}

func withConfig(file, config string) map[string]string {
	return map[string]string{"tokenizer.json": file, "tokenizer_config.json": config}
}

func assertRefused(t *testing.T, files map[string]string, want string) {
	t.Helper()
	_, err := text.Open(writeFolder(t, files))
	assert.ErrorContains(t, err, want)
	assert.True(t, badinput.Is(err), want)
}

func FuzzOpen(f *testing.F) {
	for _, stages := range []string{
		`"added_tokens": [{"content": " b", "rstrip": true, "lstrip": true, "single_word": true},
			{"content": " "}]`,
		`"normalizer": {"type": "Prepend", "prepend": "b"}, "decoder": {"type": "ByteFallback"}`,
		`"pre_tokenizer": {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "[a\\s]+$|\\s+(?!\\S)|\\s+"}}`,
		`"pre_tokenizer": {"type": "Metaspace", "replacement": "b"},
			"decoder": {"type": "Metaspace", "replacement": "b"}`,
	} {
		f.Add("{"+stages+", "+tinyModel+"}", `{"tokenizer_class": "TokenizersBackend", "eos_token": "b"}`, "ab  b é")
	}
	f.Fuzz(func(t *testing.T, file, config, s string) {
		tokenizer, err := text.Open(writeFolder(t, withConfig(file, config)))
		if err != nil {
			require.True(t, badinput.Is(err), err)
			return
		}
		ids := slices.Concat(tokenizer.Start(), tokenizer.Encode(s), tokenizer.Continuation(s))
		require.GreaterOrEqual(t, slices.Min(ids), int32(0))
		require.Less(t, int(slices.Max(ids)), tokenizer.Size())
		require.True(t, utf8.ValidString(tokenizer.Decode(ids)))
	})
}

func BenchmarkEncode(b *testing.B) {
	document := strings.Repeat("The keeper wrote in the log that 12 boats had not come in.\n", 40)
	for _, name := range []string{"smollm2", "llama2"} {
		tokenizer := openShape(b, name)
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(document)))
			for b.Loop() {
				tokenizer.Encode(document)
			}
		})
	}
}
