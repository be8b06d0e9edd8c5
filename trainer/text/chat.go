package text

import (
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
	"sync"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/text/jinja"
)

// Message is one turn of a conversation.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type chatTemplate struct {
	template *jinja.Template
	unusable error             // why there is no template to run, although the model has one
	tokens   map[string]string // bos_token and the like
	end      func() []int32
}

// newChatTemplate returns nil for a model that has none. A fault is kept for Chat, since raw text works without it.
func (t *Tokenizer) newChatTemplate(folder *folder) *chatTemplate {
	source, err := folder.templateSource()
	if source == "" && err == nil {
		return nil
	}
	chat := &chatTemplate{jinja.New(source), err, map[string]string{}, sync.OnceValue(t.findChatEnd)}
	for name, token := range folder.config.named {
		if token.Content != "" {
			chat.tokens[name] = token.Content
		}
	}
	return chat
}

func (f *folder) templateSource() (string, error) {
	var source string
	var named []struct {
		Name     string `json:"name"`
		Template string `json:"template"`
	}
	switch inConfig := f.config.ChatTemplate; {
	case f.templateFile != nil:
		source = string(f.templateFile)
	case inConfig == nil, json.Unmarshal(inConfig, &source) == nil:
	default:
		_ = json.Unmarshal(inConfig, &named) // whatever else it is, it has no default
		for _, entry := range named {
			if entry.Name == "default" {
				source = entry.Template
			}
		}
		if source == "" {
			return "", badinput.Errorf(`tokenizer_config.json: chat_template has no template named "default"; ` +
				"save the one that users run as chat_template.jinja")
		}
	}
	if source != "" && f.config.SanitizeControlTokens {
		return "", badinput.Errorf("tokenizer_config.json: sanitize_control_tokens is not supported; remove that key")
	}
	return source, nil
}

// HasChatTemplate reports whether the model has a chat template, even a broken one.
func (t *Tokenizer) HasChatTemplate() bool { return t.chat != nil }

// Chat returns the ids of a conversation up to where the assistant's reply begins, as apply_chat_template does with
// add_generation_prompt. A template may refuse a conversation, as Gemma 2's does one with a system prompt: that error
// is bad input, and other conversations still work.
func (t *Tokenizer) Chat(messages []Message) ([]int32, error) {
	if t.chat == nil {
		return nil, badinput.Errorf("the model has no chat template; use it with raw text")
	}
	rendered, err := t.chat.render(messages, true)
	if err != nil {
		return nil, err
	}
	// The template writes BOS itself, if it wants one.
	ids := t.EncodePlain(rendered)
	if len(ids) == 0 {
		return nil, badinput.Errorf("the chat template makes no text from a conversation; " +
			"fix it in chat_template.jinja or tokenizer_config.json")
	}
	return ids, nil
}

func (c *chatTemplate) render(messages []Message, addGenerationPrompt bool) (string, error) {
	if c.unusable != nil {
		return "", c.unusable
	}
	if len(messages) == 0 {
		return "", errors.New("a conversation needs at least one message")
	}
	input := jinja.Input{Tokens: c.tokens, AddGenerationPrompt: addGenerationPrompt}
	for _, message := range messages {
		input.Messages = append(input.Messages, jinja.Message(message))
	}
	return c.template.Render(input)
}

// ChatEnd returns the token with which the chat template ends an assistant's reply. Where no template shows one it is
// the first of EndTokens, and it is empty if the model names none.
func (t *Tokenizer) ChatEnd() []int32 {
	if t.chat != nil {
		if end := t.chat.end(); end != nil {
			return slices.Clone(end)
		}
	}
	return slices.Clone(t.ends[:min(1, len(t.ends))])
}

func (t *Tokenizer) findChatEnd() []int32 {
	const reply = "The reply ends here."
	rendered, _ := t.chat.render([]Message{{"user", "Hello"}, {"assistant", reply}}, false) // Chat reports a fault
	_, rest, _ := strings.Cut(rendered, reply)
	for _, id := range t.Continuation(rest) {
		if t.IsSpecial(id) || slices.Contains(t.ends, id) {
			return []int32{id}
		}
	}
	return nil
}
