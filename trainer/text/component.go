package text

import "fmt"

// A component is one step of tokenizer.json, of any stage. Type says which of the other fields it has.
type component struct {
	Type string `json:"type"`

	Normalizers   []*component `json:"normalizers"`
	PreTokenizers []*component `json:"pretokenizers"`
	Processors    []*component `json:"processors"`
	Decoders      []*component `json:"decoders"`

	Pattern          patternSpec `json:"pattern"`
	Content          string      `json:"content"`
	Prepend          string      `json:"prepend"`
	Behavior         string      `json:"behavior"`
	Invert           bool        `json:"invert"`
	IndividualDigits bool        `json:"individual_digits"`
	AddPrefixSpace   *bool       `json:"add_prefix_space"`
	UseRegex         *bool       `json:"use_regex"`
	Replacement      string      `json:"replacement"`
	PrependScheme    string      `json:"prepend_scheme"`
	Split            *bool       `json:"split"`
	Start            int         `json:"start"`
	Stop             int         `json:"stop"`

	Single        []templateItem `json:"single"`
	SpecialTokens map[string]struct {
		IDs []int32 `json:"ids"`
	} `json:"special_tokens"`
}

// onByDefault reads a flag that is true when absent.
func onByDefault(flag *bool) bool { return flag == nil || *flag }

// maxSteps bounds a Sequence, whose steps each take a pass over the text. Real ones have a handful.
const maxSteps = 16

// steps builds each of the components that c stands for: itself, the members of a Sequence, or none.
func steps[T any](c *component, members func(*component) []*component, build func(*component) (T, error)) ([]T, error) {
	if c == nil {
		return nil, nil
	}
	if c.Type != "Sequence" {
		step, err := build(c)
		return []T{step}, err
	}
	var all []T
	for _, member := range members(c) {
		some, err := steps(member, members, build)
		if err != nil {
			return nil, err
		}
		if all = append(all, some...); len(all) > maxSteps {
			return nil, fmt.Errorf("a Sequence of more than %d steps is not supported", maxSteps)
		}
	}
	return all, nil
}

func unsupported(stage, name string) error {
	return fmt.Errorf("%s %q is not supported; use a model with a byte-level or SentencePiece-style BPE tokenizer",
		stage, name)
}
