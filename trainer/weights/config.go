package weights

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/badinput"
)

// readableJSON is the style of the JSON files that people open, and gives the same bytes on every run.
var readableJSON = json.JoinOptions(json.Deterministic(true), jsontext.WithIndent("  "))

// storage holds the keys of config.json that say how the weights are stored and loaded.
type storage struct {
	DType      string `json:"dtype"`
	TorchDType string `json:"torch_dtype"` // the key's name before transformers 4.56
	Quantized  *struct {
		Method string `json:"quant_method"`
		Int8   bool   `json:"load_in_8bit"`
	} `json:"quantization_config"`
	WeightsFile string `json:"transformers_weights"`
}

func parseStorage(config []byte) (storage, error) {
	var s *storage
	if err := json.Unmarshal(config, &s); err != nil {
		return storage{}, badinput.Errorf("%s is malformed: %w", configFile, err)
	}
	if s == nil {
		return storage{}, badinput.Errorf("%s is malformed: it holds null", configFile)
	}
	if s.WeightsFile != "" {
		return storage{}, badinput.Errorf("%s sets transformers_weights to %q: remove the key and name the weights %s",
			configFile, s.WeightsFile, singleFile)
	}
	return *s, nil
}

func (s storage) dtype() string { return cmp.Or(s.DType, s.TorchDType) }

func (s storage) requireFloats() error {
	if s.Quantized != nil {
		return badinput.Errorf("the model is already quantized (%s has a quantization_config, with quant_method %q): "+
			"use its full-precision original", configFile, s.Quantized.Method)
	}
	return nil
}

func (s storage) requireInt8() error {
	if s.Quantized == nil || !s.Quantized.Int8 {
		return badinput.Errorf("the model is not a bitsandbytes int8 checkpoint: %s does not set load_in_8bit",
			configFile)
	}
	return nil
}

func precisionNamed(dtype string) (quant.Precision, error) {
	for _, p := range []quant.Precision{quant.Float32, quant.Float16, quant.BFloat16} {
		if p.String() == dtype {
			return p, nil
		}
	}
	return 0, badinput.Errorf("the model's dtype is %q: set dtype in %s to float32, float16 or bfloat16",
		dtype, configFile)
}

// int8Config adds to a config what transformers writes for load_in_8bit, and names the load precision for every
// version of it.
func int8Config(config []byte, load quant.Precision) ([]byte, error) {
	var keys map[string]jsontext.Value
	if err := json.Unmarshal(config, &keys); err != nil {
		return nil, fmt.Errorf("reading %s: %w", configFile, err)
	}
	keys["dtype"] = fmt.Appendf(nil, "%q", load)
	keys["torch_dtype"] = keys["dtype"]
	keys["quantization_config"] = jsontext.Value(`{
		"quant_method": "bitsandbytes",
		"load_in_8bit": true,
		"load_in_4bit": false,
		"llm_int8_threshold": 6.0,
		"llm_int8_skip_modules": null,
		"llm_int8_has_fp16_weight": false,
		"llm_int8_enable_fp32_cpu_offload": false
	}`)
	text, err := json.Marshal(keys, readableJSON)
	return append(text, '\n'), err
}
