package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/badinput"
)

func generateCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "generate MODEL PROMPT",
		Short: "Continue a prompt greedily, in full precision or int8",
		Args:  cobra.ExactArgs(2),
	}
	var options trainer.Options
	var question trainer.Question
	machineFlags(command, &options)
	command.Flags().IntVarP(&question.Tokens, "tokens", "n", 24, "the most tokens to generate")
	command.Flags().BoolVar(&question.Int8, "int8", false, "quantize the model first, as bitsandbytes would")
	command.Flags().BoolVar(&question.Raw, "raw", false, "bypass the model's chat template")
	command.RunE = func(_ *cobra.Command, args []string) error {
		if question.Tokens < 1 {
			return badinput.Errorf("--tokens must be positive")
		}
		question.Prompt = args[1]
		answer, err := trainer.Generate(command.Context(), args[0], question, options)
		if err == nil {
			_, err = fmt.Fprintln(command.OutOrStdout(), answer)
		}
		return err
	}
	return command
}
