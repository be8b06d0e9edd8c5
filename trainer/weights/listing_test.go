package weights

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWanted(t *testing.T) {
	for name, c := range map[string]struct{ take, leftOut string }{
		"companions come along": {
			take: "LICENSE LICENSE-MODEL.pdf NOTICE README.md USE_POLICY.md additional_chat_templates/tools.jinja " +
				"chat_template.jinja config.json merges.txt model.safetensors tokenizer.json tokenizer.model",
			leftOut: ".gitattributes logo.png runs/log.json",
		},
		"other formats stay behind": {
			take: "config.json model.safetensors",
			leftOut: "64.tflite adapter_config.json adapter_model.safetensors flax_model.msgpack model.gguf " +
				"model.new_format onnx/config.json onnx/model.onnx original/consolidated.00.pth pytorch_model.bin " +
				"pytorch_model.bin.index.json readme.bin rust_model.ot tf_model.h5 tokenizer.model.pt",
		},
		"a single file wins over an index": {
			take:    "model.safetensors",
			leftOut: "model-00001-of-00001.safetensors model.safetensors.index.json",
		},
		"shards with odd names, without their twin": {
			take:    "model.safetensors-00001-of-00002.safetensors model.safetensors.index.json rest.safetensors",
			leftOut: "consolidated.safetensors consolidated.safetensors.index.json original/model.safetensors",
		},
		"shards in a sub-folder":  {take: "model.safetensors.index.json shards/a.safetensors"},
		"shards without an index": {leftOut: "model-00001-of-00002.safetensors"},
	} {
		listing := strings.Fields(c.take + " " + c.leftOut)
		slices.Reverse(listing)
		take, leftOut := Wanted(listing)
		assert.Equal(t, c.take, strings.Join(take, " "), name)
		assert.Equal(t, c.leftOut, strings.Join(leftOut, " "), name)
	}
}
