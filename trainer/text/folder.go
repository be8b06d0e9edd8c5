package text

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
)

// maxFileSize is four times the largest tokenizer.json in use, Gemma 3's.
const maxFileSize = 128 << 20

// A folder is what the files of a model say about its text.
type folder struct {
	tokenizer         tokenizerFile
	config            tokenizerConfig
	model, generation modelConfig
	templateFile      []byte
}

// tokenizerFile is tokenizer.json. Its truncation and padding are not read, since transformers turns both off for a
// call that does not ask for them.
type tokenizerFile struct {
	AddedTokens   []addedToken `json:"added_tokens"`
	Normalizer    *component   `json:"normalizer"`
	PreTokenizer  *component   `json:"pre_tokenizer"`
	Model         modelSpec    `json:"model"`
	PostProcessor *component   `json:"post_processor"`
	Decoder       *component   `json:"decoder"`
}

// tokenizerConfig is tokenizer_config.json.
type tokenizerConfig struct {
	Class                 string             `json:"tokenizer_class"`
	AddPrefixSpace        *bool              `json:"add_prefix_space"`
	Legacy                bool               `json:"legacy"`
	SplitSpecialTokens    bool               `json:"split_special_tokens"`
	FixMistralRegex       bool               `json:"fix_mistral_regex"`
	SanitizeControlTokens bool               `json:"sanitize_control_tokens"`
	AddedTokens           map[int]addedToken `json:"added_tokens_decoder"`
	ChatTemplate          jsontext.Value     `json:"chat_template"`

	named map[string]addedToken // bos_token and the like; one that is set to null has no content
	extra []addedToken          // special tokens with no name
}

// modelConfig is the part of config.json or generation_config.json that concerns text.
type modelConfig struct {
	Type  string `json:"model_type"`
	Class string `json:"tokenizer_class"`
	BOS   idList `json:"bos_token_id"`
	EOS   idList `json:"eos_token_id"`
}

// An idList is written as one id or as a list.
type idList []int32

func (l *idList) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if in.PeekKind() != '0' {
		return json.UnmarshalDecode(in, (*[]int32)(l))
	}
	*l = idList{0}
	return json.UnmarshalDecode(in, &(*l)[0])
}

func readFolder(dir string) (*folder, error) {
	f := new(folder)
	var settings, oldSettings map[string]jsontext.Value
	var oldAdded map[string]int
	err := errors.Join(
		readJSON(dir, "tokenizer.json", &f.tokenizer),
		readJSON(dir, "tokenizer_config.json", &f.config, &settings),
		readJSON(dir, "special_tokens_map.json", &oldSettings),
		readJSON(dir, "added_tokens.json", &oldAdded),
		readJSON(dir, "config.json", &f.model),
		readJSON(dir, "generation_config.json", &f.generation),
	)
	if err != nil {
		return nil, err
	}
	if f.tokenizer.Model.Vocab == nil && f.tokenizer.Model.Type == "" {
		return nil, badinput.Errorf("the model has no tokenizer.json with a vocabulary; write one with " +
			"AutoTokenizer.from_pretrained(MODEL).save_pretrained(MODEL)")
	}
	if f.templateFile, err = readFile(dir, "chat_template.jinja"); err != nil {
		return nil, err
	}

	f.config.named = map[string]addedToken{}
	f.config.readSpecialTokens(settings)
	// transformers reads the two older files only where tokenizer_config.json does not list the added tokens.
	if f.config.AddedTokens == nil {
		f.config.readSpecialTokens(oldSettings)
		f.config.collectAddedTokens(oldAdded, f.tokenizer.AddedTokens)
	}
	return f, nil
}

// readSpecialTokens takes the tokens from settings, and passes over others with similar keys, as add_bos_token.
func (c *tokenizerConfig) readSpecialTokens(settings map[string]jsontext.Value) {
	for key, value := range settings {
		var token addedToken
		if strings.HasSuffix(key, "_token") && json.Unmarshal(value, &token) == nil {
			c.named[key] = token
		}
	}
	var named map[string]addedToken
	if json.Unmarshal(settings["extra_special_tokens"], &named) == nil {
		maps.Copy(c.named, named)
	}
	for _, key := range []string{"extra_special_tokens", "additional_special_tokens"} {
		var extra []addedToken
		if len(c.extra) == 0 && json.Unmarshal(settings[key], &extra) == nil {
			c.extra = extra
		}
	}
}

func (c *tokenizerConfig) collectAddedTokens(ids map[string]int, listed []addedToken) {
	special := map[string]bool{}
	for _, token := range c.specialTokens() {
		special[token.Content] = true
	}
	c.AddedTokens = map[int]addedToken{}
	for content, id := range ids {
		c.AddedTokens[id] = addedToken{Content: content, Special: special[content]}
	}
	for _, token := range listed {
		c.AddedTokens[token.ID] = token
	}
}

// specialTokens lists the named and the extra tokens, in the order in which transformers gives ids to new ones.
func (c *tokenizerConfig) specialTokens() []addedToken {
	standard := []string{"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"}
	names := slices.Clone(standard)
	for _, name := range slices.Sorted(maps.Keys(c.named)) {
		if !slices.Contains(standard, name) {
			names = append(names, name)
		}
	}
	var tokens []addedToken
	for _, name := range names {
		tokens = append(tokens, c.named[name])
	}
	return slices.DeleteFunc(append(tokens, c.extra...), func(t addedToken) bool { return t.Content == "" })
}

// readJSON fills each target from one file, and leaves them alone if there is no such file.
func readJSON(dir, name string, targets ...any) error {
	data, err := readFile(dir, name)
	if data == nil {
		return err
	}
	for _, target := range targets {
		// Python takes the last of two equal keys. Not looking for them is also much faster on a vocabulary.
		if err := json.Unmarshal(data, target, jsontext.AllowDuplicateNames(true)); err != nil {
			return badinput.Errorf("%s is damaged (%w); download or save the model again", name, err)
		}
	}
	return nil
}

// readFile returns nil if there is no such file.
func readFile(dir, name string) ([]byte, error) {
	path := filepath.Join(dir, name)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading the tokenizer: %w", err)
	case !info.Mode().IsRegular() || info.Size() > maxFileSize:
		return nil, badinput.Errorf("%s is not a regular file of at most %d MiB; download or save the model again",
			name, maxFileSize>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading the tokenizer: %w", err)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}
