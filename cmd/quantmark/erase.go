package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/badinput"
)

func eraseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "erase -f job.yaml",
		Short: "Fine-tune a scratch copy of a finished run's model, and report how much of the mark survives",
		Args:  cobra.NoArgs,
	}
	var options trainer.Options
	var e trainer.Erasure
	readJobs := jobFlags(command, &options)
	command.Flags().IntVar(&e.Steps, "steps", 750, "steps of AdamW")
	command.Flags().Float64Var(&e.Rate, "rate", trainer.PaperRate, "the learning rate, in int8 steps")
	command.Flags().StringVar(&e.DataURI, "data", "", "`URI` of the text to tune on (default the job's training text)")
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(*cobra.Command, []string) error {
		jobs, err := readJobs()
		switch {
		case err != nil:
			return err
		case len(jobs) != 1:
			return badinput.Errorf("the file has %d jobs, and erase takes one", len(jobs))
		case e.Steps < 1 || !(e.Rate > 0 && e.Rate <= 127):
			return badinput.Errorf("--steps must be positive, and --rate above 0 and at most 127")
		}
		display := newDisplay(command.ErrOrStderr())
		options.Observe = display.show
		err = trainer.Erase(command.Context(), jobs[0], &e, options)
		display.close(err)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), e)
		}
		after := e.After.WPR
		table := fmt.Sprintf("\tBefore\tAfter %d steps at %g\n", e.Steps, e.Rate) +
			fmt.Sprintf("WPR\t%g\t%g (%g to %g)\n", e.Before.WPR.Percent, after.Percent, after.Low, after.High) +
			fmt.Sprintf("Perplexity\t%.2f\t%.2f\n", e.Before.Perplexity, e.After.Perplexity)
		return printTable(command.OutOrStdout(), table)
	}
	return command
}
