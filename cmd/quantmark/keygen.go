package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/signature"
)

func keygenCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "keygen [FILE]",
		Short: "Make a key for signatures",
		Long: "Make a key for signatures, in a new FILE that only you can read, or else on standard output.\n" +
			"Keep it secret, and keep a backup: without it no signed model can be verified.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "-" {
				_, err := command.OutOrStdout().Write(signature.Generate())
				return err
			}
			return writeKey(args[0])
		},
	}
}

func writeKey(path string) error {
	var file *os.File
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if err == nil {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if errors.Is(err, fs.ErrExist) {
		return badinput.Errorf("%s exists, and may be the key of a release; name a new file", path)
	}
	if err != nil {
		return badinput.Errorf("%w", err)
	}
	_, err = file.Write(signature.Generate())
	return errors.Join(err, file.Sync(), file.Close())
}
