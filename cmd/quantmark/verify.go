package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/verify"
)

// verdictCode ends a command that has printed its verdict, with an exit code and no further message.
type verdictCode int

func (c verdictCode) Error() string { return fmt.Sprint("exit code ", int(c)) }

var verdictCodes = map[verify.Verdict]error{verify.NoMatch: verdictCode(4), verify.Inconclusive: verdictCode(5)}

func verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify SUSPECT",
		Short: "Test a model's weights, or an API, for a key's signature",
		Long: "Test a model's weights, or an API, for a key's signature.\n\n" +
			"SUSPECT is a folder, a .safetensors or .gguf file, an hf:// or s3:// URI, or the URL of an OpenAI-compatible\n" +
			"API, whose key goes in " + verify.APIKeyVariable + ".\n\n" +
			"Exit codes: 0 a match, 4 none, 5 too little to compare, 3 bad input. Any other is a fault that a retry may cure.",
		Args: cobra.ExactArgs(1),
	}
	var options trainer.Options
	var q trainer.Inquiry
	flags := command.Flags()
	keyFile := flags.String("key-file", "", "the `file` with the key that the model was signed with")
	_ = command.MarkFlagRequired("key-file")
	flags.StringVar(&q.Result, "result", "", "the run's result.json, for its recipients, source and challenges")
	flags.StringVar(&q.Original, "original", "", "the `model` from before signing, which makes the test far stronger")
	flags.BoolVar(&q.NoOriginal, "no-original", false, "do without the source that --result names")
	flags.StringArrayVar(&q.Recipients, "recipient", nil, "a `name` to try beside the publisher; may be repeated")
	flags.StringVar(&q.Files, "files", "", "a `pattern` that picks one model, where SUSPECT holds several")
	flags.StringVar(&q.Model, "model", "", "the `name` by which an API knows the model")
	flags.IntVar(&q.Challenges, "challenges", 32, "how many challenges to put to an API, without --result")
	scratchFlag(command, &options)
	asJSON := flags.Bool("json", false, "print JSON")

	command.RunE = func(_ *cobra.Command, args []string) (err error) {
		if q.NoOriginal && q.Original != "" || q.Result != "" && flags.Changed("challenges") {
			return badinput.Errorf("--original excludes --no-original, and --result excludes --challenges")
		}
		if q.Key, err = readKey(*keyFile); err != nil {
			return badinput.Errorf("--key-file: %w", err)
		}
		q.Suspect, q.APIKey = args[0], os.Getenv(verify.APIKeyVariable)
		display := newDisplay(command.ErrOrStderr())
		options.Observe = display.show
		finding, err := trainer.Verify(command.Context(), q, options)
		if display.close(err); err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(command.OutOrStdout(), finding)
		} else {
			err = printFinding(command.OutOrStdout(), finding)
		}
		return cmp.Or(err, verdictCodes[finding.Verdict])
	}
	return command
}

func readKey(name string) (signature.Key, error) {
	file, err := os.Open(name)
	if err != nil {
		// The name is left out, since it may be the key itself, given by mistake.
		return signature.Key{}, errors.Unwrap(err)
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(io.LimitReader(file, 1<<16))
	if err != nil {
		return signature.Key{}, err
	}
	return signature.ParseKey(content)
}

func printFinding(out io.Writer, f *verify.Finding) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Verdict\t%s\np-value\tat most %s, corrected for %d tests\n",
		f.Verdict, verify.FormatP(f.Log10P), f.Tries)
	if c := f.Challenges; c != nil {
		fmt.Fprintf(&b, "Challenges\t%d of %d answered, through /%s\n", c.Right, c.Asked, c.API)
	}
	if w := f.Weights; w != nil {
		describeWeights(&b, w)
	}
	for _, note := range f.Notes {
		fmt.Fprintf(&b, "Note\t%s\n", note)
	}
	return printTable(out, b.String())
}

func describeWeights(b *strings.Builder, w *verify.WeightsFinding) {
	for _, match := range w.Matches {
		name := fmt.Sprintf("%q", match.Recipient)
		if match.Recipient == signature.Publisher {
			name = "none: the publisher's own pattern"
		}
		fmt.Fprintf(b, "Recipient\t%s (p at most %s; z = %.1f by %s)\n",
			name, verify.FormatP(match.Log10P), match.Z, match.Statistic)
	}
	whose := "suspect's"
	if w.WithOriginal {
		whose = "original's"
	}
	fmt.Fprintf(b, "Compared\t%.1f%% of the %s %s weights in linear layers\n",
		100*w.Share, whose, humanize.Comma(int64(w.Total)))
	if len(w.Formats) > 0 {
		fmt.Fprintf(b, "Stored as\t%s\n", strings.Join(w.Formats, ", "))
	}
	byReason := map[string][]string{}
	for _, s := range w.Skipped {
		byReason[s.Reason] = append(byReason[s.Reason], s.Tensor)
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		const most = 3
		names, more := byReason[reason], ""
		if len(names) > most {
			names, more = names[:most], fmt.Sprintf(" and %d more, which --json lists", len(names)-most)
		}
		fmt.Fprintf(b, "Not compared\t%s: %q%s\n", reason, names, more)
	}
}
