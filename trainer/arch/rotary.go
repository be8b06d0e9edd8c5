package arch

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
)

// Rotary turns pair i of a head by its position times Frequencies[i], and stretches it by Gain.
type Rotary struct {
	Frequencies []float32
	Gain        float32
}

// ropeKeys are config.json's keys for rotary positions: rope_parameters since transformers 5, the others before.
type ropeKeys struct {
	Parameters      rope    `json:"rope_parameters"`
	Scaling         rope    `json:"rope_scaling"`
	Theta           float64 `json:"rope_theta"`
	LocalTheta      float64 `json:"rope_local_base_freq"`
	Partial         float64 `json:"partial_rotary_factor"`
	OriginalContext float64 `json:"original_max_position_embeddings"`
}

type rope struct {
	Type            string    `json:"rope_type"`
	OldType         string    `json:"type"`
	Theta           float64   `json:"rope_theta"`
	Partial         float64   `json:"partial_rotary_factor"`
	Factor          float64   `json:"factor"`
	OriginalContext float64   `json:"original_max_position_embeddings"`
	Gain            float64   `json:"attention_factor"`
	LowFrequency    float64   `json:"low_freq_factor"`
	HighFrequency   float64   `json:"high_freq_factor"`
	BetaFast        float64   `json:"beta_fast"`
	BetaSlow        float64   `json:"beta_slow"`
	MScale          float64   `json:"mscale"`
	MScaleAll       float64   `json:"mscale_all_dim"`
	Truncate        *bool     `json:"truncate"`
	ShortFactors    []float64 `json:"short_factor"`

	// Gemma 3 has one set for each kind of layer.
	Full    *rope `json:"full_attention"`
	Sliding *rope `json:"sliding_attention"`
}

// rope gathers the settings for one kind of layer from wherever config.json put them.
func (c *config) rope(kind string) rope {
	r := c.Parameters
	switch {
	case c.ModelType == "gemma3_text":
		r = c.gemmaRope(kind)
	case !reflect.ValueOf(c.Scaling).IsZero():
		r = c.Scaling
	}
	r.Type = cmp.Or(r.Type, r.OldType, "default")
	if c.ModelType == "phi3" && (r.Type == "su" || r.Type == "yarn") {
		r.Type = "longrope"
	}
	r.Theta = cmp.Or(r.Theta, c.Theta)
	r.Partial = cmp.Or(r.Partial, c.Partial, 1)
	if c.ModelType != "gemma3_text" {
		r.OriginalContext = cmp.Or(c.OriginalContext, r.OriginalContext)
	}
	r.OriginalContext = cmp.Or(r.OriginalContext, float64(c.Context))
	if r.Type == "yarn" || r.Type == "longrope" {
		r.Factor = cmp.Or(r.Factor, float64(c.Context)/r.OriginalContext)
	}
	return r
}

// gemmaRope picks one of Gemma 3's two sets. Its rope_scaling amends that of the full layers, and does not replace it.
func (c *config) gemmaRope(kind string) rope {
	r := *cmp.Or(c.Parameters.Full, &rope{Type: "default"})
	if kind == slidingAttention {
		r = *cmp.Or(c.Parameters.Sliding, &rope{})
		r.Theta = cmp.Or(r.Theta, c.LocalTheta)
	} else {
		amended := reflect.ValueOf(&r).Elem()
		for field, value := range reflect.ValueOf(c.Scaling).Fields() {
			if !value.IsZero() {
				amended.FieldByIndex(field.Index).Set(value)
			}
		}
	}
	r.Truncate = nil // transformers looks for it only outside the sets
	return r
}

// rotary computes the frequencies. Scalings that change with a sequence's length do so only past a.Context, which
// it lowers where that is needed.
func (r rope) rotary(a *Architecture) (*Rotary, error) {
	if r.Partial != 1 && (a.Family != "phi3" || r.Partial <= 0 || r.Partial > 1) {
		return nil, fmt.Errorf("partial_rotary_factor %v is not implemented for %s", r.Partial, a.Family)
	}
	if r.Full != nil || r.Sliding != nil {
		return nil, fmt.Errorf("rope_parameters for each kind of layer are not implemented for %s", a.Family)
	}
	if r.OriginalContext < 2 {
		return nil, fmt.Errorf("original_max_position_embeddings is %v, which is not a usable size", r.OriginalContext)
	}
	width := int(float64(a.HeadSize) * r.Partial)
	if width == 0 || width%2 != 0 {
		return nil, fmt.Errorf("head_dim and partial_rotary_factor leave %d values to rotate in pairs", width)
	}
	pairs, gain := width/2, 1.0
	var divisor func(pair int, frequency float64) float64
	switch r.Type {
	case "default", "dynamic":
		divisor = func(int, float64) float64 { return 1 }
	case "linear":
		divisor = func(int, float64) float64 { return r.Factor }
	case "llama3":
		if r.LowFrequency <= 0 || r.HighFrequency <= 0 {
			return nil, fmt.Errorf("rope_type %q needs a low_freq_factor and a high_freq_factor", r.Type)
		}
		divisor = func(_ int, frequency float64) float64 {
			turns := r.OriginalContext * frequency / (2 * math.Pi)
			return blend(r.Factor, (r.HighFrequency-turns)/(r.HighFrequency-r.LowFrequency))
		}
	case "yarn":
		first, last := r.yarnRamp(width)
		divisor = func(pair int, _ float64) float64 { return blend(r.Factor, (float64(pair)-first)/(last-first)) }
		gain = cmp.Or(r.Gain, r.yarnGain())
	case "longrope":
		if len(r.ShortFactors) != pairs {
			return nil, fmt.Errorf("short_factor has %d entries for %d rotary pairs", len(r.ShortFactors), pairs)
		}
		divisor = func(pair int, _ float64) float64 { return r.ShortFactors[pair] }
		gain = cmp.Or(r.Gain, math.Sqrt(1+math.Log(max(r.Factor, 1))/math.Log(r.OriginalContext)))
		a.Context = int(min(float64(a.Context), r.OriginalContext))
	default:
		return nil, fmt.Errorf("rope_type %q is not implemented", r.Type)
	}

	rotary := &Rotary{Frequencies: make([]float32, pairs), Gain: float32(gain)}
	if !usable(gain) {
		return nil, fmt.Errorf("the settings of rope_type %q give an attention_factor of %v", r.Type, gain)
	}
	for pair := range pairs {
		frequency := math.Pow(r.Theta, -float64(pair)/float64(pairs))
		frequency /= divisor(pair, frequency)
		if !usable(frequency) {
			return nil, fmt.Errorf("the settings of rope_type %q give a frequency of %v", r.Type, frequency)
		}
		rotary.Frequencies[pair] = float32(frequency)
	}
	return rotary, nil
}

// usable is whether x is positive and finite as a float32.
func usable(x float64) bool { return float32(x) > 0 && x <= math.MaxFloat32 }

// blend is the divisor that moves a frequency the given share of the way to frequency/factor.
func blend(factor, share float64) float64 {
	share = min(max(share, 0), 1)
	return 1 / (1 - share + share/factor)
}

// yarnRamp gives the pairs between which YaRN goes from keeping a frequency to stretching it.
func (r rope) yarnRamp(width int) (first, last float64) {
	pairWith := func(turns float64) float64 {
		return float64(width) * math.Log(r.OriginalContext/(turns*2*math.Pi)) / (2 * math.Log(r.Theta))
	}
	first, last = pairWith(cmp.Or(r.BetaFast, 32)), pairWith(cmp.Or(r.BetaSlow, 1))
	if r.Truncate == nil || *r.Truncate {
		first, last = math.Floor(first), math.Ceil(last)
	}
	first, last = max(first, 0), min(last, float64(width-1))
	if first == last {
		last += 0.001
	}
	return first, last
}

func (r rope) yarnGain() float64 {
	gain := func(scale float64) float64 { return 1 + 0.1*scale*math.Log(max(r.Factor, 1)) }
	if r.MScale != 0 && r.MScaleAll != 0 {
		return gain(r.MScale) / gain(r.MScaleAll)
	}
	return gain(1)
}
