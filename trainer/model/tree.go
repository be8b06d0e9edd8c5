package model

import "slices"

// tree is prompts that begin alike. They are continued together, so what they share is computed once.
type tree struct {
	Forest
	tips []*tip
}

// tip is the end of a prompt, and of as much as has been generated after it.
type tip struct {
	prompt, at int
	ended      bool
}

// Each tip attends over the others' tokens too, which pays only where they share much and are few.
const fewestShared, mostTips = 16, 24

// newTrees gives a tip to each prompt.
func newTrees(prompts [][]int32) (trees []*tree) {
	order := make([]int, len(prompts))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return slices.Compare(prompts[a], prompts[b]) })

	var t *tree
	path := []int{Root} // to the last tip
	for _, i := range order {
		prompt, shared := prompts[i], 0
		for shared < min(len(prompt), len(path)-1) && t.Tokens[path[shared+1]] == prompt[shared] {
			shared++
		}
		if shared < max(fewestShared, len(prompt)/2) || len(t.tips) == mostTips {
			t, shared = &tree{}, 0
			trees = append(trees, t)
		}
		path = path[:shared+1]
		for _, token := range prompt[shared:] {
			path = append(path, t.Grow(path[len(path)-1], token))
		}
		t.tips = append(t.tips, &tip{prompt: i, at: path[len(prompt)]})
	}
	return trees
}
