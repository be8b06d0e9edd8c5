package model

import (
	"fmt"
	"slices"

	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"

	"quantmark.io/quantmark/trainer/device"
)

// among gives the head and the targets as they would be if the vocabulary were just some tokens, which are in order.
// The caller frees the head's first tensor.
func (m *Model) among(tokens []int32, targets []Target) ([]*tensors.Tensor, []Target, error) {
	targets = slices.Clone(targets)
	for i, target := range targets {
		place, listed := slices.BinarySearch(tokens, target.Token)
		if !listed {
			return nil, nil, fmt.Errorf("token %d is a target, and not on the shortlist", target.Token)
		}
		targets[i].Token = int32(place)
	}
	rows, err := m.gather.Run(m.head[0], device.Spent{Tensor: tensors.FromFlatDataAndDimensions(tokens, len(tokens), 1)})
	return slices.Concat(rows, m.head[1:]), targets, err
}

func gatherGraph(inputs []*Node) []*Node { return []*Node{Gather(inputs[0], inputs[1])} }
