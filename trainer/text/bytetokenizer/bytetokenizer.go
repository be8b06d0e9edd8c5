// Package bytetokenizer holds the alphabet of byte-level BPE, and writes the smallest tokenizer over it, for
// generated models.
package bytetokenizer

import (
	"encoding/json/v2"
	"errors"
	"os"
	"path/filepath"
)

const (
	// EndID is the id of <|endoftext|>, the BOS and EOS token. Each id below it is the byte of that value.
	EndID = 256
	// Size is the number of ids. A model's embedding may have more rows.
	Size = EndID + 1

	endToken = "<|endoftext|>"
)

type object = map[string]any

// Write puts tokenizer.json and tokenizer_config.json in dir. transformers loads them for any architecture.
func Write(dir string) error {
	vocab := object{endToken: EndID}
	for b, letter := range letters {
		vocab[string(letter)] = b
	}
	byteLevel := object{"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true}
	return errors.Join(
		writeJSON(filepath.Join(dir, "tokenizer.json"), object{
			"version": "1.0",
			"added_tokens": []object{{
				"id": EndID, "content": endToken, "special": true,
				"normalized": false, "single_word": false, "lstrip": false, "rstrip": false,
			}},
			"pre_tokenizer": byteLevel,
			"decoder":       byteLevel,
			"model":         object{"type": "BPE", "vocab": vocab, "merges": []string{}},
		}),
		writeJSON(filepath.Join(dir, "tokenizer_config.json"), object{
			"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": endToken, "eos_token": endToken,
		}),
	)
}

func writeJSON(path string, content object) error {
	data, err := json.Marshal(content, json.Deterministic(true))
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}
