package suspect

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/weights"
)

const (
	safetensorsExtension = ".safetensors"
	ggufExtension        = ".gguf"
)

// splitPart ends the name of each file of a split GGUF.
var splitPart = regexp.MustCompile(`-\d{5}(-of-\d{5}\.gguf)$`)

// SplitPattern gives, for the base name of one part of a split GGUF, a pattern for Choose that matches all its parts.
func SplitPattern(name string) (pattern string, isPart bool) {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
	return splitPart.ReplaceAllString(literal, "-?????$1"), splitPart.MatchString(name)
}

// Choose picks one model's weight files from a sorted listing. A pattern, if there is one, narrows the listing first.
// It never picks among several models, since a miss on one would say nothing of the others.
func Choose(listing []string, pattern string) ([]string, error) {
	var names []string
	for _, name := range listing {
		matches, err := path.Match(pattern, name)
		if err != nil {
			return nil, badinput.Errorf("--files %q: %w", pattern, err)
		}
		if matches || pattern == "" {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, badinput.Errorf("--files %q matches none of its %d files", pattern, len(listing))
	}

	// What transformers would load wins over twins in other formats and folders.
	loaded, _ := weights.Wanted(names)
	models := byModel(loaded)
	if len(models) == 0 {
		models = byModel(names)
	}
	switch labels := slices.Sorted(maps.Keys(models)); len(labels) {
	case 0:
		return nil, badinput.Errorf("no file's name ends in %s or %s; if its weights are pickles (.bin, .pt), "+
			"which can run code when read, convert them to safetensors in a sandbox", safetensorsExtension, ggufExtension)
	case 1:
		return models[labels[0]], nil
	default:
		return nil, badinput.Errorf("it holds %d models: choose one with --files, from %q", len(labels), labels)
	}
}

// byModel groups weight files under a pattern that matches them: the safetensors of a folder, or the parts of a GGUF.
func byModel(names []string) map[string][]string {
	models := map[string][]string{}
	for _, name := range names {
		var label string
		switch {
		case path.Ext(name) == safetensorsExtension:
			label = path.Join(path.Dir(name), "*"+safetensorsExtension)
		case path.Ext(name) == ggufExtension && !strings.HasPrefix(path.Base(name), "mmproj"): // an image encoder
			label, _ = SplitPattern(name)
		default:
			continue
		}
		models[label] = append(models[label], name)
	}
	return models
}
