package trainer

import (
	"context"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/text"
	"quantmark.io/quantmark/trainer/weights"
)

// Question is a prompt to try on a model.
type Question struct {
	Prompt string
	Tokens int  // the most to generate
	Int8   bool // quantize a full-precision model first
	Raw    bool // bypass the model's chat template
}

// Generate continues a prompt greedily in float32. For int8 it uses the de-quantized weights.
func Generate(ctx context.Context, modelURI string, q Question, options Options) (answer string, err error) {
	r := &run{Options: options, stage: "Fetch"}
	defer r.close()
	if err := r.openMachine(); err != nil {
		return "", err
	}
	if err := r.readModel(ctx, modelURI, weights.OpenAny); err != nil {
		return "", err
	}
	prompt := r.tokenizer.Encode(q.Prompt)
	if r.tokenizer.HasChatTemplate() && !q.Raw {
		if prompt, err = r.tokenizer.Chat([]text.Message{{Role: "user", Content: q.Prompt}}); err != nil {
			return "", err
		}
	}
	if len(prompt) == 0 {
		prompt = r.tokenizer.Start()
	}
	// Attention takes memory by the square of the length.
	const longest = 4096
	if limit := min(r.architecture.Context, longest); q.Tokens < 1 || q.Tokens > limit-len(prompt) {
		return "", badinput.Errorf("a prompt of %d tokens and an answer of %d do not fit in %d", len(prompt), q.Tokens, limit)
	}
	v := view{folder: r.source}
	if q.Int8 && !r.source.IsInt8() {
		v = r.originalInt8()
	}
	err = r.with(ctx, v, model.Options{}, func(m *model.Model) error {
		continuations, err := m.Generate(ctx, [][]int32{prompt}, r.greedy(q.Tokens))
		if err == nil {
			answer = r.tokenizer.Decode(continuations[0])
		}
		return err
	})
	return answer, err
}
