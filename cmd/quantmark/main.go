// Command quantmark runs WatermarkJobs without a cluster. It is also the entry point of the trainer pod.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/badinput"
)

// exitStopped is what shells report for SIGTERM.
const exitStopped = 128 + int(syscall.SIGTERM)

// errMissed ends a run whose metrics miss the gate.
var errMissed = errors.New("acceptance missed")

func main() {
	debug.SetGCPercent(trainer.GCPercent)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	started := false
	root := &cobra.Command{
		Use:   "quantmark",
		Short: "Watermark a language model inside its quantization intervals",
		Long: "Watermark a language model inside its quantization intervals.\n\n" +
			"Exit codes: 0 done, 3 bad input, 4 acceptance missed. Any other is a fault that a retry may cure.",
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(command *cobra.Command, _ []string) error {
			err := command.ValidateRequiredFlags()
			started = err == nil
			return err
		},
	}
	root.AddCommand(
		runCommand(), inspectCommand(), generateCommand(), fetchCommand(), eraseCommand(), keygenCommand(), verifyCommand())
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	command, err := root.ExecuteContextC(ctx)
	verdict, isVerdict := errors.AsType[verdictCode](err)
	switch {
	case err == nil:
		return v1alpha1.ExitAccepted
	case isVerdict:
		return int(verdict)
	case !started:
		err = badinput.Errorf("%w; see `%s --help`", err, command.CommandPath())
	case ctx.Err() != nil:
		_, _ = fmt.Fprintln(stderr, "quantmark: stopped; a run carries on when it is started again")
		return exitStopped
	}
	_, _ = fmt.Fprintln(stderr, "quantmark:", err)
	switch {
	case errors.Is(err, errMissed):
		return v1alpha1.ExitAcceptanceMissed
	case badinput.Is(err):
		return v1alpha1.ExitBadInput
	default:
		return 1
	}
}
