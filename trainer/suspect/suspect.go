// Package suspect reads the linear layers of a model in whatever state it was found: with no config, with shards
// missing, under other names, or quantized by bitsandbytes or llama.cpp. Every layer comes out as floats in the
// [out, in] layout that transformers computes with, under its block and role.
package suspect

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"

	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/weights"
)

// Place is where a linear layer sits in a decoder.
type Place struct {
	Block int
	Role  arch.Role // empty for a layer that no supported family has
}

// Layer is a matrix of one of the model's blocks.
type Layer struct {
	Place
	Name       string // in the files
	Rows, Cols int
	Format     string // how it is stored, such as BF16, NF4 or Q4_K
	Unreadable string // why Read may not be called, if so

	// Read writes a range of rows to dst, and may be called concurrently. The values may be NaN or infinite.
	Read func(from, to int, dst []float32)
	// Release gives the layer's pages back to the operating system.
	Release func()
}

// Size is the number of weights.
func (l Layer) Size() int { return l.Rows * l.Cols }

// Model is an open suspect.
type Model struct {
	// Layers is sorted by place, and no two with a role have the same one.
	Layers []Layer

	files *weights.Folder
}

// Open opens the files that Choose chose.
func Open(dir string, names []string) (*Model, error) {
	files, err := weights.OpenLoose(dir, names)
	if err != nil {
		return nil, err
	}
	m := &Model{files: files}
	if path.Ext(names[0]) == ggufExtension {
		m.Layers, err = ggufLayers(files, names)
	} else {
		m.Layers = safetensorsLayers(files)
	}
	if err == nil {
		err = m.sortLayers()
	}
	if err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// sortLayers refuses a place that is taken twice, since a test that met the same signs twice would overstate its case.
func (m *Model) sortLayers() error {
	slices.SortStableFunc(m.Layers, func(a, b Layer) int {
		return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.Role, b.Role))
	})
	for i := 1; i < len(m.Layers); i++ {
		if a, b := m.Layers[i-1], m.Layers[i]; a.Place == b.Place && a.Role != "" {
			return badinput.Errorf("tensors %q and %q are the same layer: keep the files of one model only", a.Name, b.Name)
		}
	}
	return nil
}

// Close unmaps the files. No layer may be read afterwards.
func (m *Model) Close() error { return m.files.Close() }

// Size is the number of weights in all layers.
func (m *Model) Size() int { return size(m.Layers) }

func size(layers []Layer) (total int) {
	for _, l := range layers {
		total += l.Size()
	}
	return total
}

// Formats lists how the readable layers are stored.
func (m *Model) Formats() []string {
	formats := map[string]bool{}
	for _, l := range m.Layers {
		if l.Unreadable == "" {
			formats[l.Format] = true
		}
	}
	return slices.Sorted(maps.Keys(formats))
}

const unknownLayer = "no supported family has such a layer"

func unsupported(format string) string { return format + " cannot be read" }
