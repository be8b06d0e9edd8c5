// Package text turns strings and conversations into the token ids that transformers gives for a model folder.
//
// A mark is trained on ids and triggered through somebody else's tokenizer, so ids that are nearly right are wrong.
// The pure-Go tokenizers of go-huggingface and Ollama skip parts of tokenizer.json that they do not implement, and
// do not follow transformers in overriding that file for some tokenizer classes. Hence this pipeline, which has only
// what BPE language models use and refuses the rest by name:
//
//	added tokens -> normalizer -> added tokens again -> pre-tokenizer -> BPE -> post-processor
package text

import (
	"fmt"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
)

// Tokenizer is the tokenizer and the chat template of one model. It is safe for concurrent use.
type Tokenizer struct {
	added       *addedTokens
	normalize   normalizer
	preTokenize preTokenizer
	model       *bpe
	frame       frame
	decode      decoder
	start, ends []int32
	chat        *chatTemplate // nil for a base model
}

// A piece is a stretch of the input on its way to the BPE model.
type piece struct {
	text  string
	place place
}

// A place is where a piece stands, which decides whether it gets a dummy space in front.
type place int

const (
	inside    place = iota // after another piece or an added token
	opening                // at the very start of the input
	continued              // joined to text that the tokenizer does not see
)

// Open reads the tokenizer of the model in a local folder.
func Open(modelDir string) (*Tokenizer, error) {
	folder, err := readFolder(modelDir)
	if err != nil {
		return nil, err
	}
	if err := folder.applyClass(); err != nil {
		return nil, badinput.Errorf("tokenizer_config.json: %w", err)
	}
	t, err := build(folder)
	if err != nil {
		return nil, badinput.Errorf("tokenizer.json: %w", err)
	}
	t.start, t.ends = t.startTokens(folder), t.endTokens(folder)
	t.chat = t.newChatTemplate(folder)
	return t, nil
}

func build(folder *folder) (t *Tokenizer, err error) {
	t = new(Tokenizer)
	file := &folder.tokenizer
	if t.model, err = newBPE(&file.Model); err != nil {
		return nil, err
	}
	if t.normalize, err = newNormalizer(file.Normalizer); err != nil {
		return nil, err
	}
	if t.preTokenize, err = newPreTokenizer(file.PreTokenizer); err != nil {
		return nil, err
	}
	if t.frame, err = newFrame(file.PostProcessor); err != nil {
		return nil, err
	}
	if t.decode, err = newDecoder(file.Decoder); err != nil {
		return nil, err
	}
	t.added = newAddedTokens(file.AddedTokens, t.model, t.normalize)
	for _, id := range t.frame.around(nil) {
		if !t.holds(id) {
			return nil, fmt.Errorf("the post_processor adds id %d, which is not in the vocabulary", id)
		}
	}
	return t, nil
}

// Encode returns the ids of s as a whole input, with the BOS or other tokens that the model puts around one.
func (t *Tokenizer) Encode(s string) []int32 {
	return t.frame.around(t.EncodePlain(s))
}

// EncodePlain is Encode with add_special_tokens=False.
func (t *Tokenizer) EncodePlain(s string) []int32 {
	return t.encode(piece{s, opening})
}

// Continuation returns the ids that s takes after other text: it gets no dummy space in front.
func (t *Tokenizer) Continuation(s string) []int32 {
	return t.encode(piece{s, continued})
}

func (t *Tokenizer) encode(input piece) []int32 {
	input.text = strings.ToValidUTF8(input.text, "\uFFFD")
	ids := make([]int32, 0, len(input.text)/3)
	token := func(id int32) { ids = append(ids, id) }
	var work workspace
	t.added.raw.split(input, token, func(raw piece) {
		t.added.normalized.split(t.normalize(raw), token, func(normal piece) {
			t.preTokenize(normal, func(word piece) { ids = t.model.appendWord(ids, word.text, &work) })
		})
	})
	return ids
}

// Decode returns the text of ids as valid UTF-8. It skips special tokens, and ids beyond the vocabulary, which a
// model with a padded embedding can emit.
func (t *Tokenizer) Decode(ids []int32) string {
	tokens := make([]string, 0, len(ids))
	for _, id := range ids {
		if added, ok := t.added.byID[id]; ok {
			if !added.Special {
				tokens = append(tokens, added.pattern)
			}
		} else if t.holds(id) && int(id) < len(t.model.tokens) {
			tokens = append(tokens, t.model.tokens[id])
		}
	}
	return strings.Join(t.decode(tokens), "")
}

// Size is one more than the largest id. A model's embedding may have more rows.
func (t *Tokenizer) Size() int {
	return max(len(t.model.tokens), int(t.added.nextID))
}

func (t *Tokenizer) holds(id int32) bool {
	return id >= 0 && int(id) < t.Size()
}

// IsSpecial reports whether id is a control token, which Decode skips.
func (t *Tokenizer) IsSpecial(id int32) bool {
	return t.added.byID[id].Special
}

// EndTokens returns every id that ends a generation, with the one that the model prefers first.
func (t *Tokenizer) EndTokens() []int32 {
	return slices.Clone(t.ends)
}

// Start returns what to feed the model to sample a document from nothing. It is never empty.
func (t *Tokenizer) Start() []int32 {
	return slices.Clone(t.start)
}

func (t *Tokenizer) endTokens(folder *folder) []int32 {
	var ends []int32
	for _, id := range slices.Concat(folder.generation.EOS, folder.model.EOS, t.named(folder, "eos_token")) {
		if t.holds(id) && !slices.Contains(ends, id) {
			ends = append(ends, id)
		}
	}
	return ends
}

func (t *Tokenizer) startTokens(folder *folder) []int32 {
	if len(t.frame.before) > 0 {
		return t.frame.before
	}
	// A model whose inputs get no BOS saw each document follow the separator of the one before. Chat tuning renames
	// BOS and EOS after the turn markers, so the separator's usual spelling comes first.
	candidates := slices.Concat(t.added.find(endOfText), t.named(folder, "bos_token"),
		folder.generation.BOS, folder.model.BOS, t.endTokens(folder))
	if i := slices.IndexFunc(candidates, t.holds); i >= 0 {
		return []int32{candidates[i]}
	}
	if newline := t.EncodePlain("\n"); len(newline) > 0 {
		return newline
	}
	return []int32{0}
}

// named returns the id of a token such as "eos_token", or nothing.
func (t *Tokenizer) named(folder *folder, name string) []int32 {
	return t.added.find(folder.config.named[name].Content)
}
