package race

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/model"
)

//go:embed peer.py
var peerSource []byte

// exportedSteps is how many of our batches the peer's training prompts come from. No run of ours takes as many.
const exportedSteps = 400

// WarmUp imports what the peer needs, so that it finds those files in memory. It fails if they are not installed.
func WarmUp(ctx context.Context, python string) error {
	const imports = "import accelerate, bitsandbytes, torch, transformers.modeling_utils"
	if output, err := exec.CommandContext(ctx, python, "-c", imports).CombinedOutput(); err != nil {
		return fmt.Errorf("%s -c %q: %w\n%s", python, imports, err, output)
	}
	return nil
}

// Peer runs peer.py on the model and the prompts of an always-on spec. Drawing the prompts is not timed.
func Peer(ctx context.Context, spec v1alpha1.WatermarkJobSpec, python string, flags ...string) (Run, error) {
	dir, err := os.MkdirTemp("", "race")
	if err != nil {
		return Run{}, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // scratch
	output, script, prompts := filepath.Join(dir, "output"), filepath.Join(dir, "peer.py"), filepath.Join(dir, "ids.json")
	job, err := local.Job(spec, output)
	if err != nil {
		return Run{}, err
	}
	if err := errors.Join(os.WriteFile(script, peerSource, 0o644), exportPrompts(ctx, &job.Spec, prompts)); err != nil {
		return Run{}, err
	}
	var summary struct {
		Steps  int
		WPR    float64
		Passed bool
		Stages []trainer.Stage
	}
	command := []string{python, script, spec.Model.URI, prompts, output, fmt.Sprint("--seed=", spec.Training.Seed)}
	run, err := Timed(ctx, &summary, append(command, flags...)...)
	run.Steps, run.WPR, run.Passed, run.Stages = summary.Steps, summary.WPR, summary.Passed, summary.Stages
	return run, err
}

func exportPrompts(ctx context.Context, spec *v1alpha1.WatermarkJobSpec, path string) error {
	samples, err := local.Samples(ctx, spec)
	if err != nil {
		return err
	}
	var training [][]int32
	for step := range exportedSteps {
		training = append(training, markedPrompts(samples.Batch(step+1), samples.Mark)...)
	}
	return writeJSON(path, map[string]any{
		"mark": samples.Mark, "training": training,
		"validation": samples.Validation.Marked.Prompts, "test": samples.Test.Marked.Prompts,
	})
}

// markedPrompts lists the prompts after which a batch asks for the whole mark.
func markedPrompts(batch model.Forest, mark []int32) (prompts [][]int32) {
	asksFor := func(target model.Target, token int32) bool { return target.Token == token }
	for i := 0; i+len(mark) <= len(batch.Targets); i++ {
		if !slices.EqualFunc(batch.Targets[i:i+len(mark)], mark, asksFor) {
			continue
		}
		var prompt []int32
		for at := batch.Targets[i].At; at != model.Root; at = batch.Parents[at] {
			prompt = append(prompt, batch.Tokens[at])
		}
		slices.Reverse(prompt)
		prompts = append(prompts, prompt)
	}
	return prompts
}
