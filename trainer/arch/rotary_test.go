package arch_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"quantmark.io/quantmark/trainer/arch"
)

func TestEverySpellingOfRoPEGivesTheSameModel(t *testing.T) {
	plain := describe(t, "tiny", keys{"rope_theta": 500})
	for kind, settings := range map[string]keys{
		"linear": {"factor": 2},
		"llama3": {"factor": 8, "low_freq_factor": 1, "high_freq_factor": 4, "original_max_position_embeddings": 64},
		"yarn":   {"factor": 4, "original_max_position_embeddings": 24},
	} {
		with := func(more keys) keys {
			maps.Copy(more, settings)
			return more
		}
		want := describe(t, "tiny", keys{"rope_parameters": with(keys{"rope_type": kind, "rope_theta": 500})})
		assert.NotEqual(t, plain.Global, want.Global, kind)
		for _, spelling := range []keys{
			{"rope_theta": 500, "rope_scaling": with(keys{"rope_type": kind})},
			{"rope_theta": 500, "rope_scaling": with(keys{"type": kind})},
			{"rope_theta": 500, "rope_scaling": nil, "rope_parameters": with(keys{"rope_type": kind})},
		} {
			assert.Equal(t, want, describe(t, "tiny", spelling), "%v", spelling)
		}
	}
}

func TestBrokenRoPESettingsAreRefused(t *testing.T) {
	for cause, settings := range map[string]keys{
		`rope_type "proportional" is not implemented`: {"rope_type": "proportional"},
		`rope_type "su" is not implemented`:           {"type": "su"},
		`rope_type "linear" give a frequency`:         {"rope_type": "linear"},
		`rope_type "default" give a frequency`:        {"rope_theta": -1},
		"low_freq_factor":                             {"rope_type": "llama3", "factor": 8, "high_freq_factor": 4},
		"short_factor has 2 entries for 8":            {"rope_type": "longrope", "short_factor": []int{1, 2}},
		"attention_factor":                            {"rope_type": "yarn", "factor": 2, "attention_factor": -1},
	} {
		for _, key := range []string{"rope_scaling", "rope_parameters"} {
			_, err := arch.Describe(config(t, "tiny", keys{key: settings}))
			requireRefusal(t, err, cause)
		}
	}
}
