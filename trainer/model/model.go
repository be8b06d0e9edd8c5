// Package model runs a language model on a device, one block at a time. Weights are inputs of the graphs, so one
// compiled block serves every layer, a gradient exists for one block at a time, and blocks can stream from disk.
package model

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	. "github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
	"golang.org/x/sync/errgroup"

	"quantmark.io/quantmark/quant"
	"quantmark.io/quantmark/trainer/arch"
	"quantmark.io/quantmark/trainer/device"
	"quantmark.io/quantmark/trainer/weights"
)

// Options say how a Model reads its folder.
type Options struct {
	// Fast multiplies in bfloat16, which is twice as quick. Without it all is float32, as measurements need.
	Fast bool
	// Stream reads each block when a pass reaches it and frees it afterwards.
	Stream bool
	// Blocks, if set, leaves out all after so many.
	Blocks int
	// View, if set, changes each linear layer in place as it is read, for instance as a quantizer would.
	View func(w quant.Matrix)
}

// Model is a folder's weights with the programs that run them.
type Model struct {
	*arch.Architecture
	folder  *weights.Folder
	device  *device.Device
	options Options

	blocks [][]*tensors.Tensor // in the order of arch.Block.Tensors; nil while streaming
	head   []*tensors.Tensor

	cast, forward, keep, extend, backward, shake, outline, sketch, score, loss, gather, emphasize, pick *device.Program
}

// Load readies the model in folder on a device.
func Load(ctx context.Context, d *device.Device, folder *weights.Folder, options Options) (*Model, error) {
	a, err := arch.Read(folder)
	if err != nil {
		return nil, err
	}
	a.Blocks = a.Blocks[:cmp.Or(options.Blocks, len(a.Blocks))]
	m := &Model{Architecture: a, folder: folder, device: d, options: options}
	// A run loads several views of one architecture, and they differ only in the programs' inputs.
	kind := fmt.Sprint(options.Fast, a.Fingerprint())
	m.cast = d.SharedProgram(kind, "cast", m.castGraph)
	m.forward = d.SharedProgram(kind, "block", m.forwardGraph)
	m.keep = d.SharedProgram(kind, "block that keeps", m.keepGraph)
	m.extend = d.SharedProgram(kind, "block with cache", m.extendGraph)
	m.backward = d.SharedProgram(kind, "block gradient", m.backwardGraph)
	m.shake = d.SharedProgram(kind, "shake", shakeGraph)
	m.outline = d.SharedProgram(kind, "outline", m.outlineGraph)
	m.sketch = d.SharedProgram(kind, "sketch", m.sketchGraph)
	m.score = d.SharedProgram(kind, "score", m.scoreGraph)
	m.loss = d.SharedProgram(kind, "loss", m.lossGraph)
	m.gather = d.SharedProgram(kind, "gather", gatherGraph)
	m.emphasize = d.SharedProgram(kind, "emphasize", emphasizeGraph)
	m.pick = d.SharedProgram(kind, "pick", m.pickGraph)

	m.blocks = make([][]*tensors.Tensor, len(a.Blocks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 2)) // the second reads while the first waits for its largest tensors
	group.Go(func() (err error) {
		m.head, err = m.read(a.Head, false)
		return err
	})
	for i := range a.Blocks {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil && !options.Stream {
				m.blocks[i], err = m.read(a.Blocks[i].Tensors(), true)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close frees the weights, also for every Fork.
func (m *Model) Close() {
	device.Free(m.head...)
	for _, block := range m.blocks {
		device.Free(block...)
	}
}

// Fork returns a model that shares m's weights until SetLinears replaces them.
func (m *Model) Fork() *Model {
	fork := *m
	fork.blocks = slices.Clone(m.blocks)
	return &fork
}

// SetLinears makes a block compute with other linear layers, and returns those that it had.
func (m *Model) SetLinears(block int, linears []*tensors.Tensor) []*tensors.Tensor {
	old := m.blocks[block]
	m.blocks[block] = slices.Concat(linears, old[len(linears):])
	return old[:len(linears)]
}

// Folder is where the model was read from.
func (m *Model) Folder() *weights.Folder { return m.folder }

// Device is where the model runs.
func (m *Model) Device() *device.Device { return m.device }

// DTypes names each precision as GoMLX does.
var DTypes = map[quant.Precision]dtypes.DType{
	quant.Float32: dtypes.Float32, quant.Float16: dtypes.Float16, quant.BFloat16: dtypes.BFloat16,
}

// read puts tensors on the device: matrices in the precision of the multiplications, and vectors in float32.
func (m *Model) read(list []arch.Tensor, inBlock bool) ([]*tensors.Tensor, error) {
	read := make([]*tensors.Tensor, len(list))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, t := range list {
		group.Go(func() (err error) {
			if read[i], err = m.readTensor(t, inBlock && len(t.Shape) == 2 && m.options.View != nil); err != nil {
				return fmt.Errorf("loading %s: %w", t.Name, err)
			}
			return nil
		})
	}
	return read, group.Wait()
}

func (m *Model) readTensor(t arch.Tensor, viewed bool) (*tensors.Tensor, error) {
	stored, _ := m.folder.Tensor(t.Name)
	dtype, data := DTypes[stored.Precision()], stored.Bytes
	if viewed || t.Transposed || stored.DType == weights.I8 {
		buffer := weights.Borrow(t.Size())
		defer weights.Return(buffer)
		w := m.folder.Matrix(t.Linear, *buffer)
		if viewed {
			m.options.View(w)
		}
		dtype, data = dtypes.Float32, dtypes.UnsafeByteSlice(w.Data)
	}
	onDevice, err := tensors.FromRaw(m.device.Backend, 0, shapes.Make(dtype, t.Shape...), data)
	if stored.Release(); err != nil {
		return nil, err
	}
	return m.asComputed(onDevice)
}

// asComputed spends a tensor, and gives it in the precision that the model computes with.
func (m *Model) asComputed(t *tensors.Tensor) (*tensors.Tensor, error) {
	if t.DType() == m.precision(t.Rank()) {
		return t, nil
	}
	outputs, err := m.cast.Run(device.Spent{Tensor: t})
	if err != nil {
		return nil, err
	}
	return outputs[0], nil
}

func (m *Model) precision(rank int) dtypes.DType {
	if rank == 2 && m.options.Fast {
		return dtypes.BFloat16
	}
	return dtypes.Float32
}

func (m *Model) castGraph(inputs []*Node) []*Node {
	return []*Node{ConvertDType(inputs[0], m.precision(inputs[0].Rank()))}
}
