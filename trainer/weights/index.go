package weights

import (
	"encoding/json/v2"
	"maps"
	"path/filepath"
	"slices"

	"quantmark.io/quantmark/trainer/badinput"
)

// index is the content of model.safetensors.index.json.
type index struct {
	Metadata struct {
		// DType is what transformers loads in when config.json names no dtype.
		DType string `json:"dtype,omitempty"`
		// TotalSize is a float because some tools write it as one.
		TotalSize float64 `json:"total_size"`
	} `json:"metadata"`
	// WeightMap gives each tensor's shard.
	WeightMap map[string]string `json:"weight_map"`
}

func parseIndex(text []byte) (index, error) {
	var parsed index
	if err := json.Unmarshal(text, &parsed); err != nil {
		return index{}, badinput.Errorf("%s is malformed: %w", indexFile, err)
	}
	if len(parsed.WeightMap) == 0 {
		return index{}, badinput.Errorf("%s has no weight_map: save the model again", indexFile)
	}
	for tensor, shard := range parsed.WeightMap {
		if !filepath.IsLocal(shard) {
			return index{}, badinput.Errorf("%s puts tensor %q in %q, outside the model's folder: "+
				"shards must lie inside it", indexFile, tensor, shard)
		}
		parsed.WeightMap[tensor] = filepath.Clean(shard)
	}
	return parsed, nil
}

func (i index) shards() []string {
	return slices.Compact(slices.Sorted(maps.Values(i.WeightMap)))
}

// check compares the index with the shard in which each tensor was found.
func (i index) check(found map[string]Tensor) error {
	const advice = "fetch or save the model again"
	for _, tensor := range slices.Sorted(maps.Keys(i.WeightMap)) {
		if shard := i.WeightMap[tensor]; found[tensor].shard != shard {
			return badinput.Errorf("%s puts tensor %q in %s, which does not hold it: %s",
				indexFile, tensor, shard, advice)
		}
	}
	for _, tensor := range slices.Sorted(maps.Keys(found)) {
		if _, listed := i.WeightMap[tensor]; !listed {
			return badinput.Errorf("%s does not list tensor %q, which %s holds: %s",
				indexFile, tensor, found[tensor].shard, advice)
		}
	}
	return nil
}
