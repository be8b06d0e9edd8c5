package text

import "errors"

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type chatTemplate struct{}

func newChatTemplate(*folder) *chatTemplate { return nil }

// HasChatTemplate reports whether the model has a chat template.
func (t *Tokenizer) HasChatTemplate() bool { return t.chat != nil }

// Chat returns the ids of a conversation, up to where the assistant's reply begins.
func (t *Tokenizer) Chat([]Message) ([]int32, error) {
	return nil, errors.New("chat templates are not read yet")
}

// ChatEnd returns the token that ends an assistant's reply.
func (t *Tokenizer) ChatEnd() []int32 { return nil }
