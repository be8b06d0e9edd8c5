package text

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
)

// A class is one of the tokenizer classes of transformers 5 that keep only the vocabulary, the merges and the
// post-processor of tokenizer.json, and build the rest their own way. It matters: SmolLM2's file splits digits, and
// as a GPT2Tokenizer it does not.
type class struct {
	named   map[string]string // the special tokens that it has unless the config says otherwise
	rebuild func(*tokenizerFile, *tokenizerConfig)
}

const (
	endOfText    = "<|endoftext|>"
	spaceMark    = "▁"
	qwen2Pattern = `(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|` +
		`\s+(?!\S)|\s+`
)

var classes = map[string]class{
	"GPT2Tokenizer": {
		named: map[string]string{"bos_token": endOfText, "eos_token": endOfText, "unk_token": endOfText},
		rebuild: func(file *tokenizerFile, config *tokenizerConfig) {
			file.PreTokenizer = byteLevel(config, true)
			file.Decoder = &component{Type: "ByteLevel"}
		},
	},
	"Qwen2Tokenizer": {
		named: map[string]string{"eos_token": endOfText, "unk_token": endOfText, "pad_token": endOfText},
		rebuild: func(file *tokenizerFile, config *tokenizerConfig) {
			file.Normalizer = &component{Type: "NFC"}
			file.PreTokenizer = &component{Type: "Sequence", PreTokenizers: []*component{
				{Type: "Split", Pattern: patternSpec{Regex: qwen2Pattern}, Behavior: "Isolated"},
				byteLevel(config, false),
			}}
			file.Decoder = &component{Type: "ByteLevel"}
			for _, token := range config.specialTokens() {
				file.AddedTokens = append(file.AddedTokens, addedToken{Content: token.Content, Special: true})
			}
		},
	},
	"LlamaTokenizer": {
		named: map[string]string{"bos_token": "<s>", "eos_token": "</s>", "unk_token": "<unk>"},
		rebuild: func(file *tokenizerFile, config *tokenizerConfig) {
			file.Model.ByteFallback = true
			file.Decoder = sentencePieceDecoder()
			scheme := "never"
			if onByDefault(config.AddPrefixSpace) {
				if scheme = "first"; config.Legacy {
					scheme = "always"
				}
				file.Decoder.Decoders = append(file.Decoder.Decoders, &component{Type: "Strip", Content: " ", Start: 1})
			}
			file.PreTokenizer = &component{
				Type: "Metaspace", Replacement: spaceMark, PrependScheme: scheme, Split: new(false),
			}
		},
	},
	"GemmaTokenizer": {
		named: map[string]string{
			"bos_token": "<bos>", "eos_token": "<eos>", "unk_token": "<unk>",
			"pad_token": "<pad>", "mask_token": "<mask>",
		},
		rebuild: func(file *tokenizerFile, config *tokenizerConfig) {
			file.Model.ByteFallback, file.Model.FuseUnknown = true, true
			file.Model.Unknown = config.named["unk_token"].Content
			file.Normalizer = &component{Type: "Replace", Pattern: patternSpec{String: " "}, Content: spaceMark}
			file.Decoder = sentencePieceDecoder()
		},
	},
}

func byteLevel(config *tokenizerConfig, useRegex bool) *component {
	return &component{Type: "ByteLevel", AddPrefixSpace: cmp.Or(config.AddPrefixSpace, new(false)), UseRegex: &useRegex}
}

func sentencePieceDecoder() *component {
	return &component{Type: "Sequence", Decoders: []*component{
		{Type: "Replace", Pattern: patternSpec{String: spaceMark}, Content: " "},
		{Type: "ByteFallback"},
		{Type: "Fuse"},
	}}
}

// asSaved is the class that takes tokenizer.json as it is.
const asSaved = "TokenizersBackend"

// usualClass is the class of a model type whose files name none.
var usualClass = map[string]string{
	"gpt2": "GPT2Tokenizer", "gpt_neo": "GPT2Tokenizer", "qwen3": "Qwen2Tokenizer",
	"gemma": "GemmaTokenizer", "gemma2": "GemmaTokenizer", "gemma3": "GemmaTokenizer", "gemma3_text": "GemmaTokenizer",
}

// forcedClass is the class of a model type whatever its files name.
var forcedClass = map[string]string{"qwen2": "Qwen2Tokenizer", "mistral": asSaved, "phi3": asSaved}

// className makes AutoTokenizer's choice.
func (f *folder) className() string {
	name := cmp.Or(forcedClass[f.model.Type], f.config.Class, f.model.Class, usualClass[f.model.Type], asSaved)
	name = strings.TrimSuffix(name, "Fast")
	file := &f.tokenizer
	mislabelled := name == "LlamaTokenizer" && (isByteLevel(file.PreTokenizer) || isByteLevel(file.Decoder))
	if mislabelled || name == "PreTrainedTokenizer" || name == "PythonBackend" {
		return asSaved
	}
	return name
}

func isByteLevel(c *component) bool {
	if c == nil {
		return false
	}
	return c.Type == "ByteLevel" || slices.ContainsFunc(slices.Concat(c.PreTokenizers, c.Decoders), isByteLevel)
}

// applyClass changes f.tokenizer to what AutoTokenizer would run.
func (f *folder) applyClass() error {
	file, config := &f.tokenizer, &f.config
	if config.SplitSpecialTokens {
		return errors.New("split_special_tokens is not supported; remove it if the model's users do not rely on it")
	}
	if config.FixMistralRegex {
		return errors.New("fix_mistral_regex is not supported; load and save the tokenizer, then remove that key")
	}
	name := f.className()
	if name == asSaved {
		f.addConfiguredTokens()
		return nil
	}
	class, ok := classes[name]
	if !ok {
		return unsupported("tokenizer_class", name)
	}
	for name, content := range class.named {
		if _, set := config.named[name]; !set {
			config.named[name] = addedToken{Content: content}
		}
	}
	*file = tokenizerFile{
		Model:         modelSpec{Type: file.Model.Type, Vocab: file.Model.Vocab, Merges: file.Model.Merges},
		PostProcessor: file.PostProcessor,
	}
	f.addConfiguredTokens()
	class.rebuild(file, config)
	return nil
}

// addConfiguredTokens appends the tokens of the config to those of tokenizer.json, and so overrides their flags.
func (f *folder) addConfiguredTokens() {
	file, config := &f.tokenizer, &f.config
	known := map[string]addedToken{}
	for _, token := range file.AddedTokens {
		known[token.Content] = token
	}
	named := map[string]bool{}
	for _, token := range config.named {
		named[token.Content] = true
	}
	for _, id := range slices.Sorted(maps.Keys(config.AddedTokens)) {
		token := config.AddedTokens[id]
		if !token.sameFlags(known[token.Content]) {
			token.Special = token.Special || named[token.Content]
			file.AddedTokens = append(file.AddedTokens, token)
			known[token.Content] = token
		}
	}
	for _, token := range config.specialTokens() {
		if _, ok := known[token.Content]; !ok {
			token.Special = true
			file.AddedTokens = append(file.AddedTokens, token)
			known[token.Content] = token
		}
	}
}
