package weights

import (
	"context"
	"maps"
	"slices"

	"quantmark.io/quantmark/quant"
)

// Generated describes a tensor whose values are made up while it is written.
type Generated struct {
	Name      string
	Shape     []int
	Precision quant.Precision
	// Fill writes the values from element first on; they are then rounded to Precision. It is called concurrently,
	// and on every run for the same ranges, so a generator seeded with first gives the same model each time.
	Fill func(first int, dst []float32)
}

// Generate writes a model folder of any size in a few megabytes of memory. files holds the content of config.json and
// of any other companion, by name.
func Generate(ctx context.Context, dir string, files map[string][]byte, tensors []Generated) ([]File, error) {
	var planned []plannedTensor
	for _, t := range tensors {
		planned = append(planned, planFloats(t.Name, t.Shape, t.Precision, t.Fill))
	}
	var companions []plannedFile
	for _, name := range slices.Sorted(maps.Keys(files)) {
		companions = append(companions, plannedFile{name, literal(files[name])})
	}
	return writeModel(ctx, dir, planned, "", companions)
}
