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
	fmt.Fprintf(&b, "Trains\t%d of %d blocks\nChat template\t%t\n", i.TrainedBlocks, i.Blocks, i.ChatTemplate)
	if len(i.LeftOut) > 0 {
		fmt.Fprintf(&b, "Left out\t%q\n", i.LeftOut)
	}
	b.WriteString("\nPreserving\tMean room, in int8 steps\n")
	for _, name := range slices.Sorted(maps.Keys(i.Room)) {
		fmt.Fprintf(&b, "%s\t%.2f\n", name, i.Room[name])
	}
	b.WriteString("\nA job needs about\tAlways-on\tWith a trigger\n")
	row := func(name string, need func(trainer.Needs) uint64) {
		fmt.Fprintf(&b, "%s\t%s\t%s\n", name, humanize.IBytes(need(i.Always)), humanize.IBytes(need(i.Trigger)))
	}
	row("memory, on a CPU", func(n trainer.Needs) uint64 { return n.Memory })
	row("memory, beside a GPU", func(n trainer.Needs) uint64 { return n.MemoryBesideGPU })
	row("GPU memory", func(n trainer.Needs) uint64 { return n.GPUMemory })
	row("scratch", trainer.Needs.Scratch)
	row("output and work area", func(n trainer.Needs) uint64 { return n.Artifacts + n.State })
	fmt.Fprintf(&b, "\npod:\n  resources:\n    limits: {nvidia.com/gpu: 1, memory: %s}\n  scratch: {size: %s}\n",
		trainer.Quantity(i.Trigger.MemoryBesideGPU), trainer.Quantity(i.Trigger.Scratch()))
	return printTable(out, b.String())
}
