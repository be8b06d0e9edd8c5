package arch

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"quantmark.io/quantmark/trainer/badinput"
)

// config is config.json under the key names of Llama. A key that is null reads as zero.
type config struct {
	ModelType string `json:"model_type"`

	Vocabulary int `json:"vocab_size"`
	Hidden     int `json:"hidden_size"`
	Inner      int `json:"intermediate_size"`
	Layers     int `json:"num_hidden_layers"`
	Heads      int `json:"num_attention_heads"`
	KVHeads    int `json:"num_key_value_heads"`
	HeadSize   int `json:"head_dim"`
	Context    int `json:"max_position_embeddings"`

	Activation     string  `json:"hidden_act"`
	NormEpsilon    float64 `json:"rms_norm_eps"`
	Tied           bool    `json:"tie_word_embeddings"`
	AttentionBias  bool    `json:"attention_bias"`
	MLPBias        bool    `json:"mlp_bias"`
	ScaleAttention bool    `json:"scale_attn_weights"`
	QueryScalar    float64 `json:"query_pre_attn_scalar"`
	AttentionCap   float64 `json:"attn_logit_softcapping"`
	LogitCap       float64 `json:"final_logit_softcapping"`

	Window        int      `json:"sliding_window"`
	UseWindow     bool     `json:"use_sliding_window"`
	FullLayers    int      `json:"max_window_layers"`
	WindowPattern int      `json:"sliding_window_pattern"`
	LayerTypes    []string `json:"layer_types"`

	AttentionTypes  []attentionRun `json:"attention_types"`
	AttentionLayers []string       `json:"attention_layers"`

	ropeKeys
}

// These limits are several times what any model has, and bound what a config.json can make us allocate.
const mostLayers, widestHead = 1024, 4096

var activations = map[string]Activation{
	"silu": SiLU, "swish": SiLU, "relu": ReLU, "gelu": GELU,
	"gelu_new": GELUTanh, "gelu_fast": GELUTanh, "gelu_pytorch_tanh": GELUTanh,
}

func readConfig(file []byte) (*config, family, error) {
	var given map[string]any
	if err := json.Unmarshal(file, &given); err != nil {
		return nil, family{}, badinput.Errorf("config.json: %w", err)
	}
	modelType, _ := given["model_type"].(string)
	f, known := families[modelType]
	if !known {
		return nil, f, unsupportedFamily(modelType)
	}
	for _, fixed := range []map[string]any{fixedEverywhere, f.fixed} {
		for _, key := range slices.Sorted(maps.Keys(fixed)) {
			if value := given[key]; value != nil && !reflect.DeepEqual(value, fixed[key]) {
				return nil, f, badinput.Errorf("config.json: %s is %v, which is not implemented for %s", key, value, modelType)
			}
		}
	}

	var keys map[string]any
	if err := json.Unmarshal([]byte("{"+f.defaults+"}"), &keys); err != nil {
		return nil, f, fmt.Errorf("defaults of %s: %w", modelType, err)
	}
	maps.Copy(keys, given)
	for common, own := range f.aliases {
		if given[common] == nil || !slices.Contains(f.synonyms, common) {
			keys[common] = keys[own]
		}
	}
	for _, key := range f.ignored {
		delete(keys, key)
	}
	renamed, err := json.Marshal(keys)
	if err != nil {
		return nil, f, fmt.Errorf("config.json: %w", err)
	}
	var c config
	if err := json.Unmarshal(renamed, &c); err != nil {
		return nil, f, badinput.Errorf("config.json: %w", err)
	}
	return &c, f, nil
}

// architecture fills in all that follows from config.json alone.
func (c *config) architecture(f family) (*Architecture, error) {
	sizes := map[string]int{
		"vocab_size": c.Vocabulary, "hidden_size": c.Hidden, "num_hidden_layers": c.Layers,
		"num_attention_heads": c.Heads, "max_position_embeddings": c.Context,
		"intermediate_size": cmp.Or(c.Inner, 1),
	}
	for _, key := range slices.Sorted(maps.Keys(sizes)) {
		if sizes[key] <= 0 || sizes[key] > math.MaxInt32 {
			return nil, fmt.Errorf("%s is %d, which is not a usable size", cmp.Or(f.aliases[key], key), sizes[key])
		}
	}
	if c.Layers > mostLayers {
		return nil, fmt.Errorf("the model has %d layers, and the limit is %d", c.Layers, mostLayers)
	}
	activation, known := activations[c.Activation]
	if !known {
		return nil, fmt.Errorf("%s %q is not implemented", cmp.Or(f.aliases["hidden_act"], "hidden_act"), c.Activation)
	}
	a := &Architecture{
		Family: c.ModelType, Vocabulary: c.Vocabulary, Hidden: c.Hidden, Inner: cmp.Or(c.Inner, 4*c.Hidden),
		Heads: c.Heads, KVHeads: cmp.Or(c.KVHeads, c.Heads), HeadSize: cmp.Or(c.HeadSize, c.Hidden/c.Heads),
		Context: c.Context, Activation: activation, NormEpsilon: c.NormEpsilon, EmbeddingScale: 1,
	}
	if a.KVHeads < 0 || a.Heads%a.KVHeads != 0 {
		return nil, fmt.Errorf("num_key_value_heads %d does not divide the %d attention heads", a.KVHeads, a.Heads)
	}
	if a.HeadSize <= 0 || a.HeadSize > widestHead {
		return nil, fmt.Errorf("head_dim is %d, which is not a usable size", a.HeadSize)
	}
	a.AttentionScale = 1 / math.Sqrt(float64(a.HeadSize))
	if f.adjust != nil {
		f.adjust(c, a)
	}
	if !usable(a.AttentionScale) {
		return nil, fmt.Errorf("query_pre_attn_scalar is %v, and must be positive", c.QueryScalar)
	}
	if !usable(a.NormEpsilon) {
		key := cmp.Or(f.aliases["rms_norm_eps"], "rms_norm_eps")
		return nil, fmt.Errorf("%s is %v, and must be positive", key, a.NormEpsilon)
	}
	return a, nil
}

func adjustGemma(c *config, a *Architecture) {
	a.NormOffset = 1
	a.EmbeddingScale = math.Sqrt(float64(a.Hidden))
	a.AttentionScale = 1 / math.Sqrt(c.QueryScalar)
	a.AttentionCap, a.LogitCap = c.AttentionCap, c.LogitCap
}

// assignAttention says which blocks have a window, and how each kind of block rotates its heads.
func (a *Architecture) assignAttention(c *config, f family) (err error) {
	if c.ModelType == "gpt_neo" {
		if c.LayerTypes, err = c.neoLayerTypes(); err != nil {
			return err
		}
	}
	if c.LayerTypes != nil && len(c.LayerTypes) != c.Layers {
		return fmt.Errorf("layer_types has %d entries for %d layers", len(c.LayerTypes), c.Layers)
	}
	for _, kind := range c.LayerTypes {
		if kind != fullAttention && kind != slidingAttention {
			return fmt.Errorf("layer_types has %q, which is not implemented", kind)
		}
	}
	for i := range a.Blocks {
		a.Blocks[i].Local = f.local != nil && c.Window > 0 && f.local(c, i)
	}
	a.Local.Window = c.Window
	if f.local == nil && c.Window > 0 {
		// The layers pay it no heed, but generate() of transformers cuts its cache to it.
		a.Context = min(a.Context, c.Window)
	}
	if a.Positions != nil {
		return nil
	}
	if a.Global.Rotary, err = c.rope(fullAttention).rotary(a); err != nil {
		return err
	}
	a.Local.Rotary, err = c.rope(slidingAttention).rotary(a)
	return err
}

const fullAttention, slidingAttention = "full_attention", "sliding_attention"

// slides prefers layer_types to the family's own rule.
func (c *config) slides(layer int, byRule bool) bool {
	if c.LayerTypes != nil {
		return c.LayerTypes[layer] == slidingAttention
	}
	return byRule
}

// attentionRun is one of GPT-Neo's [pattern, repeats] pairs.
type attentionRun struct {
	pattern []string
	repeats int
}

func (r *attentionRun) UnmarshalJSON(pair []byte) error {
	var parts [2]jsontext.Value
	if err := json.Unmarshal(pair, &parts); err != nil {
		return err
	}
	return errors.Join(json.Unmarshal(parts[0], &r.pattern), json.Unmarshal(parts[1], &r.repeats))
}

// neoLayerTypes translates attention_layers or, if that is absent, the attention_types that it is made from.
func (c *config) neoLayerTypes() ([]string, error) {
	key, kinds, runs := "attention_layers", c.AttentionLayers, c.AttentionTypes
	if kinds == nil {
		if key = "attention_types"; runs == nil {
			runs = []attentionRun{{pattern: []string{"global", "local"}, repeats: 12}}
		}
		for _, run := range runs {
			for repeat := 0; repeat < min(run.repeats, mostLayers) && len(kinds) <= mostLayers; repeat++ {
				kinds = append(kinds, run.pattern...)
			}
		}
	}
	if len(kinds) != c.Layers {
		return nil, fmt.Errorf("%s does not give one kind for each of the %d layers", key, c.Layers)
	}
	names := map[string]string{"global": fullAttention, "local": slidingAttention}
	types := make([]string, len(kinds))
	for i, kind := range kinds {
		if types[i] = names[kind]; types[i] == "" {
			return nil, fmt.Errorf("%s has %q, which is not implemented", key, kind)
		}
	}
	return types, nil
}
