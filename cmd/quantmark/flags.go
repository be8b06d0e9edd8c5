package main

import (
	"os"

	"github.com/spf13/cobra"

	"quantmark.io/quantmark/api/manifest"
	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/device"
)

func machineFlags(command *cobra.Command, options *trainer.Options) {
	flags := command.Flags()
	flags.StringVar((*string)(&options.Device), "device", string(device.Auto), "auto, cpu or gpu; gpu never falls back")
	scratchFlag(command, options)
}

func scratchFlag(command *cobra.Command, options *trainer.Options) {
	flags := command.Flags()
	flags.StringVar(&options.Scratch, "scratch", "", "`folder` for downloads and unpublished files (default $TMPDIR)")
}

// jobFlags adds the flags that name a job and what it refers to, and returns a function that reads the jobs.
func jobFlags(command *cobra.Command, options *trainer.Options) func() ([]*v1alpha1.WatermarkJob, error) {
	machineFlags(command, options)
	flags := command.Flags()
	file := flags.StringP("file", "f", "", "the WatermarkJob, as YAML or JSON; - is standard input")
	_ = command.MarkFlagRequired("file")
	flags.StringVar(&options.SecretsDir, "secrets-dir", "", "`folder` with a file <name>/<key> for each Secret")
	flags.StringVar(&options.ClaimsDir, "claims-dir", "", "`folder` with a folder for each pvc:// claim")

	return func() ([]*v1alpha1.WatermarkJob, error) {
		source := command.InOrStdin()
		if *file != "-" {
			opened, err := os.Open(*file)
			if err != nil {
				return nil, badinput.Errorf("%w", err)
			}
			defer func() { _ = opened.Close() }()
			source = opened
		}
		jobs, err := manifest.Load(source)
		if err != nil {
			return nil, badinput.Errorf("%s: %w", *file, err)
		}
		return jobs, nil
	}
}
