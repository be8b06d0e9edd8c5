package model

// Root is the parent of a token that begins a text.
const Root = -1

// Stay is the token of a Target that names none.
const Stay = -1

// Forest is a set of texts that store their shared beginnings once. Each token attends to its ancestors and to
// nothing else, so many prompts and endings go through the model as one row, with no padding and no repeats.
type Forest struct {
	Tokens  []int32
	Parents []int // a parent comes before its children
	Targets []Target
	Leaps   []Leap
	Shakes  []Shake
}

// Leap leaves out some positions before the token at index At, as if a text that nothing attends to stood there.
type Leap struct{ At, Positions int }

// Target is a prediction that matters: what should follow the token at index At.
type Target struct {
	At int
	// Token is to follow or, with Shun, not to. Weight is that wish's share in the loss.
	Token  int32
	Shun   bool
	Weight float32
	// Keep is the share of the wish that all other tokens keep the odds that the reference model gives them.
	Keep float32
	// Contrived marks a prompt that was made to be hard, and so says little of how real ones fare.
	Contrived bool
	// Label is for whoever made the target, to know it again in an Outcome.
	Label int
}

// Grow adds a chain of tokens under parent, and returns the index of its last one: parent, if there are none.
func (f *Forest) Grow(parent int, tokens ...int32) int {
	for _, token := range tokens {
		f.Tokens, f.Parents = append(f.Tokens, token), append(f.Parents, parent)
		parent = len(f.Tokens) - 1
	}
	return parent
}

// Expect asks that tokens follow the one at index at.
func (f *Forest) Expect(at int, weight float32, tokens ...int32) {
	for i, token := range tokens {
		if i > 0 {
			at = f.Grow(at, tokens[i-1])
		}
		f.Targets = append(f.Targets, Target{At: at, Token: token, Weight: weight})
	}
}

// Merge adds the trees and the targets of other.
func (f *Forest) Merge(other Forest) {
	offset := len(f.Tokens)
	f.Tokens = append(f.Tokens, other.Tokens...)
	for _, parent := range other.Parents {
		if parent != Root {
			parent += offset
		}
		f.Parents = append(f.Parents, parent)
	}
	for _, target := range other.Targets {
		target.At += offset
		f.Targets = append(f.Targets, target)
	}
	for _, leap := range other.Leaps {
		leap.At += offset
		f.Leaps = append(f.Leaps, leap)
	}
	for _, shake := range other.Shakes {
		shake.From, shake.To = shake.From+offset, shake.To+offset
		f.Shakes = append(f.Shakes, shake)
	}
}

// positions gives each token's position in the texts that pass through it.
func (f *Forest) positions() []int {
	positions := make([]int, len(f.Tokens))
	for _, leap := range f.Leaps {
		positions[leap.At] = leap.Positions
	}
	for i, parent := range f.Parents {
		if parent != Root {
			positions[i] += positions[parent] + 1
		}
	}
	return positions
}

// rowTokens is the size to which small forests are merged, or what the device would pad that to. Longer rows multiply
// no faster, and attention grows with their square.
const rowTokens = 256

// pack merges neighbours into rows, keeping the order of the targets.
func pack(forests []Forest, size int) []Forest {
	var rows []Forest
	for _, forest := range forests {
		if len(rows) == 0 || len(rows[len(rows)-1].Tokens)+len(forest.Tokens) > size {
			rows = append(rows, Forest{})
		}
		rows[len(rows)-1].Merge(forest)
	}
	return rows
}
