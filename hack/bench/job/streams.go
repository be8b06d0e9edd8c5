package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/hack/bench/job/race"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/signature"
)

// streamTarget is how many times as long as its plain reading and writing a piece of work may take.
const streamTarget = 2

// streams times all that passes over a model's bytes without running it, by signing a model and verifying the result.
func (b *bench) streams(ctx context.Context, size string) error {
	source, err := local.Model(ctx, size, b.scratch)
	if err != nil {
		return err
	}
	key := filepath.Join(b.scratch, "secret", "key")
	if err := errors.Join(os.Mkdir(filepath.Dir(key), 0o700), os.WriteFile(key, signature.Generate(), 0o600)); err != nil {
		return err
	}
	fmt.Printf("## Beside plain reading and writing\n\n%s A signature on %s generated weights, one run each.\n",
		race.Machine(), size)
	race.Header("Files in", "Work", "Peak MiB", "Seconds", "Only to read and write", "Ratio", "At most 2x")
	for _, s := range []storage{disk, pageCache} {
		if err := b.signAndVerify(ctx, s, source, key); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) signAndVerify(ctx context.Context, s storage, source, key string) error {
	dir := filepath.Join(b.scratch, "signed")
	defer os.RemoveAll(dir) //nolint:errcheck // scratch
	spec := v1alpha1.WatermarkJobSpec{Model: v1alpha1.Model{URI: source}, Watermark: v1alpha1.Watermark{
		Signature: &v1alpha1.Signature{KeySecretRef: v1alpha1.SecretKeyRef{Name: "secret", Key: "key"}},
	}}
	if err := errors.Join(os.Mkdir(dir, 0o700), s.put(ctx, source)); err != nil {
		return err
	}
	signing, result, err := race.OursIn(ctx, dir, spec, b.quantmark, "run", "--json", "--secrets-dir", b.scratch, "-f")
	if err != nil {
		return err
	}
	signing.Seconds += s.settle()
	fp32, quantized := result.Artifacts[trainer.FP32].URI, result.Artifacts[trainer.Int8].URI
	if err := s.put(ctx, source, fp32); err != nil {
		return err
	}
	verifying, err := race.Timed(ctx, new(any),
		b.quantmark, "verify", fp32, "--json", "--key-file", key, "--original", source)
	if err != nil {
		return err
	}
	if !signing.Passed || !verifying.Passed {
		return errors.New("the signature was not accepted, or not found")
	}

	var written int64
	for _, artifact := range result.Artifacts {
		for _, file := range artifact.Files {
			written += file.Size
		}
	}
	var errs [4]error
	var readSource, readFP32, readInt8, write float64
	readSource, errs[0] = s.reading(ctx, source)
	readFP32, errs[1] = s.reading(ctx, fp32)
	readInt8, errs[2] = s.reading(ctx, quantized)
	write, errs[3] = s.writing(filepath.Join(dir, "noise"), written)

	row := func(work string, run race.Run, of figure, plain float64) {
		race.Row(string(s), work, fmt.Sprintf("%.0f", peakMiB(run)), fmt.Sprintf("%.2f", of(run)),
			fmt.Sprintf("%.2f", plain), times(of(run)/plain), race.Met(of(run) <= streamTarget*plain))
	}
	row("`run`: the whole job", signing, seconds, readSource+write)
	row("its Fetch: hash", signing, stage("Fetch"), readSource)
	if s == pageCache { // later stages find their files there in any case
		row("its Save: intervals, sign, quantize, hash", signing, stage("Save"), readSource+write)
		row("its Prove: quantize under each load dtype, hash", signing, stage("Prove"), readSource+readFP32+readInt8)
	}
	row("`verify`", verifying, seconds, readSource+readFP32)
	return errors.Join(errs[:]...)
}
