package text_test

import (
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/text"
)

func TestChatEnd(t *testing.T) {
	for name, want := range map[string]string{
		"smollm2": "<|im_end|>", "qwen": "<|im_end|>", "llama3": "<|eot_id|>", "llama2": "</s>",
		"phi3": "<|end|>", "gemma": "<end_of_turn>", "gpt2": "<|endoftext|>",
	} {
		tokenizer := openShape(t, name)
		assert.Equal(t, tokenizer.EncodePlain(want), tokenizer.ChatEnd(), name)
	}
}

func TestABrokenTemplateFailsOnlyChat(t *testing.T) {
	for want, change := range map[string][]string{
		"chat template fails":         {"chat_template.jinja", "{% for turn in messages %}"},
		"makes no text":               {"chat_template.jinja", "{# nothing #}"},
		`no template named "default"`: {"tokenizer_config.json", `{"chat_template": [{"name": "rag"}]}`},
		"sanitize_control_tokens": {
			"tokenizer_config.json", `{"chat_template": "a", "sanitize_control_tokens": true}`,
		},
	} {
		tokenizer := openShape(t, "gpt2", change...)
		assert.True(t, tokenizer.HasChatTemplate())
		assert.Equal(t, tokenizer.EndTokens(), tokenizer.ChatEnd())
		_, err := tokenizer.Chat([]text.Message{{Role: "user", Content: "Hello"}})
		assert.ErrorContains(t, err, want)
		assert.True(t, badinput.Is(err), want)
	}
}

func TestConcurrentChatsGetTheirOwnText(t *testing.T) {
	tokenizer := openShape(t, "gpt2", "chat_template.jinja", "[{{ messages[0].content }}]")
	var group sync.WaitGroup
	for i := range 50 {
		group.Go(func() {
			ids, err := tokenizer.Chat([]text.Message{{Role: "user", Content: strconv.Itoa(i)}})
			assert.NoError(t, err)
			assert.Equal(t, "["+strconv.Itoa(i)+"]", tokenizer.Decode(ids))
		})
	}
	group.Wait()
}
