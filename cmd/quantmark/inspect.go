package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"quantmark.io/quantmark/trainer"
)

func inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect MODEL",
		Short: "Say whether a model is supported, how much room it has, and what a job on it needs",
		Args:  cobra.ExactArgs(1),
	}
	var options trainer.Options
	machineFlags(command, &options)
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = func(_ *cobra.Command, args []string) error {
		inspection, err := trainer.Inspect(command.Context(), args[0], options)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), inspection)
		}
		return printInspection(command.OutOrStdout(), inspection)
	}
	return command
}

func printInspection(out io.Writer, i *trainer.Inspection) error {
	var b strings.Builder
	fmt.Fprintf(&b, "Supported\t%s, %s weights in %s\n", i.Family, humanize.Comma(int64(i.Weights)), i.DType)
	fmt.Fprintf(&b, "Trains\tup to %d of %d blocks\nChat template\t%t\n", i.TrainedBlocks, i.Blocks, i.ChatTemplate)
	if len(i.LeftOut) > 0 {
		fmt.Fprintf(&b, "Left out\t%q\n", i.LeftOut)
	}
	b.WriteString("\nPreserving\tMean room, in int8 steps\n")
	for _, name := range slices.Sorted(maps.Keys(i.Room)) {
		fmt.Fprintf(&b, "%s\t%.2f\n", name, i.Room[name])
	}
	n := i.Needs
	b.WriteString("\nA job needs\tAt most about\n")
	row := func(name string, bytes uint64) { fmt.Fprintf(&b, "%s\t%s\n", name, humanize.IBytes(bytes)) }
	row("memory, on a CPU", n.Memory)
	row("memory, beside a GPU", n.MemoryBesideGPU)
	row("GPU memory", n.GPUMemory)
	row("scratch", n.Scratch())
	row("output and work area", n.Artifacts+n.State)
	fmt.Fprintf(&b, "\npod:\n  resources:\n    limits: {nvidia.com/gpu: 1, memory: %s}\n  scratch: {size: %s}\n",
		trainer.Quantity(n.MemoryBesideGPU), trainer.Quantity(n.Scratch()))
	return printTable(out, b.String())
}
