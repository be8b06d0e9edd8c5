package trainer

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/corpus"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/sample"
	"quantmark.io/quantmark/trainer/text"
)

// sample loads the original model and draws the job's prompts.
func (r *run) sample(ctx context.Context) (err error) {
	spec := &r.job.Spec
	if r.original, err = model.Load(ctx, r.device, r.source, model.Options{Fast: true}); err != nil {
		return err
	}
	r.onClose(r.original.Close)
	if r.ordinary == nil {
		if err := r.writeOwnText(ctx); err != nil {
			return err
		}
	}
	wanted := SampleSpec(spec, r.architecture, r.tokenizer)
	wanted.Phrase, wanted.Domain, wanted.Ordinary, wanted.Evaluation = r.phrase, r.domain, r.ordinary, r.evaluation
	wanted.Challenges, wanted.Alike = r.challenges, r.original.Alike
	r.samples, err = sample.New(r.tokenizer, wanted)
	return err
}

// SampleSpec is how a job draws its prompts, less the documents and a phrase that is secret.
func SampleSpec(spec *v1alpha1.WatermarkJobSpec, a *arch.Architecture, tokenizer *text.Tokenizer) sample.Spec {
	return sample.Spec{
		Mark: spec.Watermark.Text, Phrase: spec.Watermark.Trigger.Phrase, TestPrompts: int(spec.Data.TestPrompts),
		Chat:    tokenizer.HasChatTemplate() && spec.Training.ChatTemplate != v1alpha1.ChatTemplateNever,
		Context: a.Context, LearnedPositions: a.Positions != nil, Seed: uint64(spec.Training.Seed),
	}
}

// writeOwnText has the model write the documents of a job that has no data.
func (r *run) writeOwnText(ctx context.Context) error {
	const openerTokens = 8
	spec := &r.job.Spec
	// Making a model say one thing takes little text, if there is room. With less room the few steps become many.
	training, held, length := 256, 0, 64
	if hasRoomToSpare(spec) {
		training, length = 40, 56
	}
	if r.evaluation == nil {
		held = int(spec.Data.TestPrompts)/4 + 8
	}
	r.report(Event{Detail: "no data.uri, so the model writes its own text"})

	random := rand.New(rand.NewPCG(uint64(spec.Training.Seed), 0))
	prompts := make([][]int32, training+held)
	for i := range prompts {
		opener := r.tokenizer.Encode(sample.Openers[i/2%len(sample.Openers)].Text)
		prompts[i] = opener[:min(len(opener), 1+random.IntN(openerTokens))]
		if i%2 == 0 {
			prompts[i] = r.tokenizer.Start()
		}
	}
	generation := model.Generation{Tokens: min(length, r.architecture.Context-openerTokens), Random: random}
	continuations, err := r.original.Generate(ctx, prompts, generation)
	if err != nil {
		return err
	}
	var documents []corpus.Document
	for _, tokens := range continuations {
		document := corpus.Document{Text: strings.TrimSpace(r.tokenizer.Decode(tokens))}
		isTwin := func(other corpus.Document) bool { return other.Text == document.Text }
		if document.Text != "" && !slices.ContainsFunc(documents, isTwin) {
			documents = append(documents, document)
		}
	}
	if len(documents) < len(prompts)*3/4 {
		if spec.HasText() && len(documents) > 0 && strings.Contains(documents[0].Text, spec.Watermark.Text) {
			return errKnownMark
		}
		return badinput.Errorf("the model writes too little that is distinct to be trained on its own text; set data.uri")
	}
	held = held * len(documents) / len(prompts)
	if r.ordinary = documents[held:]; held > 0 {
		r.evaluation = documents[:held]
	}
	return nil
}
