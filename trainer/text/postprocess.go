package text

import (
	"errors"
	"fmt"
	"slices"
)

// maxFrame bounds the tokens that one step puts on either side of an input.
const maxFrame = 16

// A frame is the tokens that the post-processor puts around an input, such as BOS.
type frame struct{ before, after []int32 }

func (f frame) around(ids []int32) []int32 { return slices.Concat(f.before, ids, f.after) }

// A templateItem is a special token or, if it names none, the input.
type templateItem struct {
	SpecialToken *struct {
		Name string `json:"id"`
	} `json:"SpecialToken"`
}

func newFrame(c *component) (frame, error) {
	all, err := steps(c, func(c *component) []*component { return c.Processors }, frameStep)
	var whole frame
	for _, outer := range all {
		whole = frame{slices.Concat(outer.before, whole.before), slices.Concat(whole.after, outer.after)}
	}
	return whole, err
}

func frameStep(c *component) (frame, error) {
	if c.Type == "ByteLevel" { // it only adjusts offsets
		return frame{}, nil
	}
	if c.Type != "TemplateProcessing" {
		return frame{}, unsupported("post_processor", c.Type)
	}
	var f frame
	side, inputs := &f.before, 0
	for _, item := range c.Single {
		if item.SpecialToken == nil {
			side = &f.after
			inputs++
			continue
		}
		token, ok := c.SpecialTokens[item.SpecialToken.Name]
		if !ok {
			return frame{}, fmt.Errorf("the post_processor uses %q and does not define it", item.SpecialToken.Name)
		}
		if *side = append(*side, token.IDs...); len(*side) > maxFrame {
			return frame{}, fmt.Errorf("a post_processor that adds more than %d tokens is not supported", maxFrame)
		}
	}
	if inputs != 1 {
		return frame{}, errors.New("the post_processor's template must hold the input exactly once")
	}
	return f, nil
}
