package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/store"
)

func fetchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fetch RUN_URI FOLDER",
		Short: "Copy an artifact of an accepted run, checking every digest",
		Args:  cobra.ExactArgs(2),
	}
	var options store.Options
	artifact := command.Flags().String("artifact", "",
		"fp32, int8 or copies/RECIPIENT (default fp32, or the one that RUN_URI ends in)")
	command.Flags().StringVar(&options.S3.Endpoint, "s3-endpoint", "", "`URL` of an S3 server other than AWS")
	command.Flags().StringVar(&options.ClaimsDir, "claims-dir", "", "`folder` with a folder for each pvc:// claim")
	command.RunE = func(_ *cobra.Command, args []string) error {
		fetched, err := trainer.Fetch(command.Context(), args[0], *artifact, args[1], options)
		if err == nil {
			_, err = fmt.Fprintf(command.OutOrStdout(), "%s: %d files of %s, each with the digest that its run recorded\n",
				args[1], len(fetched.Files), fetched.URI)
		}
		return err
	}
	return command
}
