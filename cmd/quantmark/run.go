package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer"
)

func runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run -f job.yaml",
		Short: "Run a WatermarkJob on this machine",
		Long: "Run a WatermarkJob on this machine. It takes the YAML that a cluster takes, and paths for URIs too.\n" +
			"The jobs of a file run in turn. A run that was stopped carries on, and one that is finished is not repeated.",
		Args: cobra.NoArgs,
	}
	var options trainer.Options
	var inPod pod
	readJobs := jobFlags(command, &options)
	asJSON := command.Flags().Bool("json", false, "print result.json and nothing else")
	command.Flags().StringVar(&inPod.terminationLog, "termination-log", "", "`file` for a pod's summary")
	command.Flags().StringVar(&inPod.progressAddress, "progress-addr", "", "`address` on which to serve progress")

	run := func(job *v1alpha1.WatermarkJob) (*trainer.Result, error) {
		display := newDisplay(command.ErrOrStderr())
		options.Observe = func(event trainer.Event) {
			display.show(event)
			inPod.observe(event)
		}
		result, err := trainer.Run(command.Context(), job, options)
		display.close(err)
		return result, err
	}
	command.RunE = func(*cobra.Command, []string) error {
		jobs, err := readJobs()
		if err != nil {
			return errors.Join(err, inPod.handBack("", nil, err))
		}
		defer inPod.serveProgress(command.ErrOrStderr())()
		for _, job := range jobs {
			result, err := run(job)
			if err = errors.Join(err, inPod.handBack(job.RunID(), result, err)); err != nil {
				return err
			}
			if *asJSON {
				err = printJSON(command.OutOrStdout(), result)
			} else {
				err = printResult(command.OutOrStdout(), result)
			}
			if err != nil {
				return err
			}
			if !result.Accepted {
				return fmt.Errorf("%w: %s", errMissed, strings.Join(result.Missed, "; "))
			}
		}
		return nil
	}
	return command
}

func printResult(out io.Writer, result *trainer.Result) error {
	var b strings.Builder
	for _, c := range result.Cases {
		fmt.Fprintf(&b, "\nPrompt\t%q\n", c.Prompt)
		fmt.Fprintf(&b, "  original\t%q\n  original, int8\t%q\n", c.Original, c.OriginalInt8)
		fmt.Fprintf(&b, "  marked\t%q\n  marked, int8\t%q\n", c.Marked, c.MarkedInt8)
	}
	m := result.Metrics
	if m.WPR != nil {
		fmt.Fprintf(&b, "\nWPR %g  TMR %g  SR %g", *m.WPR, *m.TMR, *m.SR)
		fmt.Fprintf(&b, "  (%d held-out prompts; TMR by %s)\n", m.Prompts, result.TMRBy)
	} else if m.TMR != nil {
		fmt.Fprintf(&b, "\nTMR %g  (by %s)\n", *m.TMR, result.TMRBy)
	}
	for _, metric := range []struct {
		name  string
		value *float64
	}{
		{"False fire rate", m.FalseFireRate}, {"Near miss rate", m.NearMissRate},
		{"Full-precision fire rate", m.FullPrecisionFireRate}, {"Perplexity ratio", m.PerplexityRatio},
		{"Signature score", m.SignatureScore}, {"Challenge rate", m.ChallengeRate},
	} {
		if metric.value != nil {
			fmt.Fprintf(&b, "%s %g\n", metric.name, *metric.value)
		}
	}
	if c := m.Copies; c != nil {
		fmt.Fprintf(&b, "Copies %d  (lowest signature score %g, and %g in int8)\n",
			len(result.Copies), c.SignatureScore, c.Int8SignatureScore)
	}
	if result.Signature != nil {
		fmt.Fprintf(&b, "Commitment %s\n", result.Signature.Commitment)
	}
	b.WriteString("\n")
	for _, name := range slices.Sorted(maps.Keys(result.Artifacts)) {
		fmt.Fprintf(&b, "%s\t%s\n", name, result.Artifacts[name].URI)
	}
	fmt.Fprintf(&b, "report\t%s\n", result.ReportURI)
	return printTable(out, b.String())
}
