package jinja

import (
	"errors"
	"fmt"
	"sync"

	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
)

type renderer func(Input) (string, error)

// newRenderer parses the template at its first use, and so within the limits of a rendering.
func newRenderer(source string) renderer {
	parse := sync.OnceValues(func() (*exec.Template, error) { return compile(source) })
	return func(in Input) (text string, err error) {
		defer func() {
			if p := recover(); p != nil {
				err = fmt.Errorf("%v", p)
			}
		}()
		template, err := parse()
		if err != nil {
			return "", err
		}
		return template.ExecuteToString(variables(in))
	}
}

func compile(source string) (*exec.Template, error) {
	const name = "/chat_template"
	options := config.New()
	options.TrimBlocks = true // respell does lstrip_blocks
	// With this loader an include cannot reach a file.
	loader := loaders.MustNewMemoryLoader(map[string]string{name: respell(source)})
	template, err := exec.NewTemplate(name, options, loader, environment())
	if cause := errors.Unwrap(err); cause != nil {
		return nil, cause // gonja's own wrapping quotes the whole source
	}
	return template, err
}

func variables(in Input) *exec.Context {
	messages := make([]any, len(in.Messages))
	for i, message := range in.Messages {
		messages[i] = &exec.Dict{Pairs: []*exec.Pair{ // not a map, which would lose the order
			{Key: exec.AsValue("role"), Value: exec.AsValue(message.Role)},
			{Key: exec.AsValue("content"), Value: exec.AsValue(message.Content)},
		}}
	}
	context := exec.NewContext(map[string]any{"messages": messages, "add_generation_prompt": in.AddGenerationPrompt})
	for name, token := range in.Tokens {
		context.Set(name, token)
	}
	return context
}
