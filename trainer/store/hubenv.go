package store

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
)

// This file reads the environment as huggingface_hub does.

func hubOffline() bool {
	value := cmp.Or(os.Getenv("HF_HUB_OFFLINE"), os.Getenv("TRANSFORMERS_OFFLINE"))
	return slices.Contains([]string{"1", "ON", "YES", "TRUE"}, strings.ToUpper(value))
}

// inHubHome returns a path in HF_HOME, or "" if there is no such folder.
func inHubHome(name string) string {
	if home := envPath("HF_HOME"); home != "" {
		return filepath.Join(home, name)
	}
	if cache := cmp.Or(envPath("XDG_CACHE_HOME"), expandHome("~/.cache")); cache != "" {
		return filepath.Join(cache, "huggingface", name)
	}
	return ""
}

func envPath(variable string) string { return expandHome(os.Getenv(variable)) }

func expandHome(name string) string {
	rest, ok := strings.CutPrefix(name, "~/")
	if !ok {
		return name
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return ""
	}
	return filepath.Join(home, rest)
}

// hubToken falls back on the token that `hf auth login` saved. Public models need none.
func hubToken(given string) (string, error) {
	raw := cmp.Or(given, os.Getenv("HF_TOKEN"))
	if raw == "" {
		saved, _ := os.ReadFile(cmp.Or(envPath("HF_TOKEN_PATH"), inHubHome("token")))
		raw = string(saved)
	}
	token, ok := cleanSecret(raw)
	if !ok {
		return "", badinput.Errorf("the hub token is not one line of text; it must hold the token alone")
	}
	return token, nil
}
