package plant

import (
	"context"
	"fmt"
	"runtime"
	"sync"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/model"
	"quantmark.io/quantmark/trainer/weights"
)

// Weights fills dst with one of the trained linear layers, as [out, in].
type Weights func(l weights.Linear, dst quant.Matrix) error

// From reads layers from a folder.
func From(folder *weights.Folder) Weights {
	return func(l weights.Linear, dst quant.Matrix) error {
		folder.Matrix(l, dst.Data)
		return nil
	}
}

// Start says where a State begins.
type Start struct {
	// Original is the unmarked model, loaded Fast.
	Original *model.Model
	// Spend says that no batch refers to Original and that it has no later use, so its layers make way for the trained.
	Spend bool
	// Base is what the recipe's room lies around.
	Base Weights
	// Resume, if set, is where an earlier attempt had got to inside that room.
	Resume Weights
}

// State is the weights under training, block by block.
type State struct {
	recipe            Recipe
	original, student *model.Model
	whitening         model.Whitening
	blocks            [][]layer
	byName            map[string]layer
	begin, update     *device.Program
}

// layer is the state of one linear layer.
type layer struct {
	grid   quant.Precision   // of the source, and so of what is saved
	fixed  []*tensors.Tensor // each row's int8 step, then the low and high bounds if there are any
	moving []*tensors.Tensor // the weights in float32, then what the update remembers
}

// New readies a recipe to Run.
func New(ctx context.Context, recipe Recipe, start Start) (*State, error) {
	m := start.Original
	s := &State{recipe: recipe, original: m, student: m.Fork()}
	s.blocks, s.byName = make([][]layer, len(m.Blocks)-s.recipe.First), map[string]layer{}
	s.begin, s.update = m.Device().Program("begin", s.beginGraph), m.Device().Program("update", s.updateGraph)

	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	for block := s.recipe.First; block < len(m.Blocks); block++ {
		group.Go(func() error {
			var views []*tensors.Tensor
			for _, t := range m.Blocks[block].Linears {
				if err := ctx.Err(); err != nil {
					return err
				}
				l, view, err := s.newLayer(t, start)
				if err != nil {
					return fmt.Errorf("%s: %w", t.Name, err)
				}
				views, s.blocks[block-s.recipe.First] = append(views, view), append(s.blocks[block-s.recipe.First], l)
				mutex.Lock()
				s.byName[t.Name] = l
				mutex.Unlock()
			}
			if replaced := s.student.SetLinears(block, views); start.Spend {
				device.Free(replaced...)
			}
			return nil
		})
	}
	return s, group.Wait()
}

func (s *State) newLayer(t arch.Tensor, start Start) (l layer, view *tensors.Tensor, err error) {
	stored, _ := s.original.Folder().Tensor(t.Name)
	l.grid = stored.Precision()
	size := t.Size()
	buffer := weights.Borrow(3 * size)
	defer weights.Return(buffer)
	w := quant.Matrix{Rows: t.Shape[0], Cols: t.Shape[1], Data: (*buffer)[:size]}

	var arguments []any // of beginGraph
	upload := func(data []float32) {
		if err == nil {
			var onDevice *tensors.Tensor
			onDevice, err = s.original.Device().Upload(data, w.Rows, len(data)/w.Rows)
			arguments = append(arguments, device.Spent{Tensor: onDevice})
		}
	}
	if err = start.Base(t.Linear, w); err != nil {
		return l, nil, err
	}
	upload(w.Data)
	upload(quant.Steps(w))
	if s.recipe.Room != nil {
		low, high := (*buffer)[size:2*size], (*buffer)[2*size:]
		s.recipe.Room(w, l.grid, low, high)
		upload(low)
		upload(high)
	}
	if start.Resume != nil && err == nil {
		err = start.Resume(t.Linear, w)
		upload(w.Data)
	}
	if err != nil {
		return l, nil, err
	}
	outputs, err := s.begin.Run(append(arguments, tensors.FromShape(shapes.Make(model.DTypes[l.grid])))...)
	if err != nil {
		return l, nil, err
	}
	l.fixed, l.moving = outputs[1:][:s.fixedCount()], outputs[1+s.fixedCount():]
	return l, outputs[0], nil
}

func (s *State) fixedCount() int {
	if s.recipe.Room == nil {
		return 1
	}
	return 3
}

// beginGraph takes the base, the fixed tensors, the weights to resume from if any, and a scalar of the source's
// dtype. It gives the view, the fixed tensors and the moving ones.
func (s *State) beginGraph(inputs []*Node) []*Node {
	base, fixed, rest := inputs[0], inputs[1:][:s.fixedCount()], inputs[1+s.fixedCount():]
	w, grid := base, rest[len(rest)-1].DType()
	if len(rest) > 1 {
		w = rest[0]
	}
	outputs := []*Node{s.view(w, grid), fixed[0]}
	for _, bound := range fixed[1:] {
		outputs = append(outputs, ConvertDType(bound, grid))
	}
	return append(append(outputs, w), s.recipe.Update.memory(base)...)
}

// updateGraph takes the clock and, for each layer of a block, its old view (only for its memory), gradient, fixed
// and moving tensors. It gives the views, and then each layer's moving tensors.
func (s *State) updateGraph(inputs []*Node) []*Node {
	now, inputs := clock{loss: inputs[0], step: inputs[1], age: inputs[2]}, inputs[3:]
	count := len(s.blocks[0])
	block, bounds := make([]*parameter, count), make([][]*Node, count)
	for i := range block {
		own := inputs[i*len(inputs)/count+1 : (i+1)*len(inputs)/count]
		fixed, moving := own[1:][:s.fixedCount()], own[1+s.fixedCount():]
		block[i] = &parameter{gradient: own[0], unit: fixed[0], weight: moving[0], memory: moving[1:]}
		bounds[i] = fixed[1:]
	}
	s.recipe.Update.move(block, now)

	var views, moving []*Node
	for i, p := range block {
		grid := dtypes.Float32
		if len(bounds[i]) > 0 {
			grid = bounds[i][0].DType()
			low, high := ConvertDType(bounds[i][0], dtypes.Float32), ConvertDType(bounds[i][1], dtypes.Float32)
			p.weight = Min(Max(p.weight, low), high)
		}
		views, moving = append(views, s.view(p.weight, grid)), append(append(moving, p.weight), p.memory...)
	}
	return append(views, moving...)
}

func (s *State) view(w *Node, grid dtypes.DType) *Node {
	if s.recipe.View == ThroughInt8 {
		w = Mul(int8Codes(ConvertDType(ConvertDType(w, grid), dtypes.Float32)))
	}
	return ConvertDType(w, dtypes.BFloat16)
}

// Linears lists the trained layers.
func (s *State) Linears() []weights.Linear {
	all := s.original.Linears()
	return all[s.recipe.First*len(s.original.Blocks[0].Linears):]
}

// Read gives a trained layer as it would be saved. The bounds lie on the source's grid, so rounding to it keeps
// every weight between them. Read is a Weights.
func (s *State) Read(l weights.Linear, dst quant.Matrix) error {
	state := s.byName[l.Name]
	weight := state.moving[0]
	if err := tensors.ConstFlatData(weight, func(data []float32) { copy(dst.Data, data) }); err != nil {
		return fmt.Errorf("reading %s: %w", l.Name, err)
	}
	weight.FinalizeLocal()
	state.grid.RoundAll(dst.Data)
	return nil
}

// Close frees the state. The original model stays.
func (s *State) Close() {
	for i, block := range s.blocks {
		for _, l := range block {
			device.Free(l.fixed...)
			device.Free(l.moving...)
		}
		device.Free(s.student.SetLinears(s.recipe.First+i, make([]*tensors.Tensor, len(block)))...)
	}
	s.whitening.Free()
	s.blocks, s.whitening = nil, nil
}
