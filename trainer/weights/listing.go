package weights

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
)

const (
	configFile  = "config.json"
	singleFile  = "model.safetensors"
	indexFile   = "model.safetensors.index.json"
	safetensors = ".safetensors"
)

// Wanted splits the listing of a repository or folder (slash-separated, relative to its root) into the files that a
// job needs and the rest, both sorted. It takes the safetensors that transformers would load and their companions:
// config, tokenizer, templates, licence, notices and card. Other copies of the weights never come along, because they
// would reach the output unmarked.
func Wanted(names []string) (take, leftOut []string) {
	return split(names, weightFiles(names))
}

// CheckListing refuses a listing that Open would refuse for a missing file, so that nothing need be fetched first.
func CheckListing(names []string) error {
	if !slices.Contains(names, configFile) {
		return badinput.Errorf("the model has no %s: point model.uri at the folder that holds it", configFile)
	}
	if len(weightFiles(names)) > 0 {
		return nil
	}
	for _, name := range names {
		if slices.Contains([]string{".bin", ".pt", ".pth", ".ckpt"}, path.Ext(name)) && name != "training_args.bin" {
			return badinput.Errorf("the model's weights are only in pickle files (%s), which can run code when read: "+
				"convert them with transformers, as in AutoModelForCausalLM.from_pretrained(MODEL)"+
				".save_pretrained(FOLDER), and add the tokenizer's files", name)
		}
	}
	return badinput.Errorf("the model has neither %s nor %s: save it with save_pretrained of transformers",
		singleFile, indexFile)
}

// weightFiles lists the files that may hold the weights. A single file wins over an index, as in transformers.
// Only the index knows its shards' names, so this errs on the side of too many, and Open narrows them down.
func weightFiles(names []string) []string {
	if slices.Contains(names, singleFile) {
		return []string{singleFile}
	}
	if !slices.Contains(names, indexFile) {
		return nil
	}
	var likely, unlikely []string
	for _, name := range names {
		switch {
		case path.Ext(name) != safetensors:
		case strings.Contains(name, "/"), strings.HasPrefix(name, "consolidated"), strings.HasPrefix(name, "adapter_"):
			unlikely = append(unlikely, name)
		default:
			likely = append(likely, name)
		}
	}
	if len(likely) == 0 {
		likely = unlikely
	}
	return append(likely, indexFile)
}

func split(names, weightFiles []string) (take, leftOut []string) {
	weightFiles = slices.Sorted(slices.Values(weightFiles))
	for _, name := range union(names, weightFiles) {
		if _, isWeights := slices.BinarySearch(weightFiles, name); isWeights || isCompanion(name) {
			take = append(take, name)
		} else {
			leftOut = append(leftOut, name)
		}
	}
	return take, leftOut
}

// union lists, sorted, the names that are in either list.
func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// isCompanion goes by a list of what may come along, since no list of weight formats stays complete.
func isCompanion(name string) bool {
	folder, base := path.Split(strings.ToLower(name))
	extension := path.Ext(base)
	switch {
	case folder != "":
		return folder == "additional_chat_templates/" && extension == ".jinja"
	case strings.HasPrefix(base, "."), strings.HasSuffix(base, ".index.json"):
		return false
	case base == "adapter_config.json": // transformers would look for the adapter's weights
		return false
	case slices.Contains([]string{".json", ".txt", ".md", ".rst", ".jinja", ".tiktoken", ".py"}, extension):
		return true
	}
	return otherCompanions.MatchString(base)
}

// otherCompanions matches names such as LICENSE-APACHE-2.0, NOTICE.pdf and tokenizer.model.v3, in lower case.
var otherCompanions = regexp.MustCompile(
	`^((licen[cs]e|copying|notice|readme|use_policy)[\w-]*(\.\d+|\.pdf|\.html)?|(tokenizer|spiece)\.model(\.v\d+)?)$`)
