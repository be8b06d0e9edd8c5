package device

import (
	"fmt"

	"github.com/gomlx/compute/dtypes"
	"github.com/gomlx/compute/shapes"
	"github.com/gomlx/gomlx/core/graph"
	"github.com/gomlx/gomlx/core/tensors"
)

// Program is a graph function that is compiled once for each set of input shapes.
type Program struct {
	name   string
	exec   *graph.Exec
	device *Device
}

// Spent marks an argument that the caller is done with, so that the program may write over it.
type Spent struct{ *tensors.Tensor }

// Program prepares build to run on the device.
func (d *Device) Program(name string, build func(inputs []*graph.Node) []*graph.Node) *Program {
	exec := graph.MustNewExec(d.Backend, func(inputs []*graph.Node) []*graph.Node {
		if d.Compiling != nil {
			d.Compiling(name)
		}
		return build(inputs)
	})
	// Pad bounds the number of shapes, so the cache needs no bound of its own.
	return &Program{name: name, exec: exec.WithName(name).SetMaxCache(-1), device: d}
}

// SharedProgram is Program for a graph that kind and name identify, so that it is compiled once for all who ask.
func (d *Device) SharedProgram(kind, name string, build func(inputs []*graph.Node) []*graph.Node) *Program {
	program, _ := d.shared.LoadOrStore([2]string{kind, name}, d.Program(name, build))
	return program.(*Program)
}

// Run takes tensors, Spent tensors and Go scalars.
func (p *Program) Run(arguments ...any) ([]*tensors.Tensor, error) {
	for i, argument := range arguments {
		if spent, ok := argument.(Spent); ok {
			donated, err := graph.DonateTensorBuffer(spent.Tensor, p.device.Backend, 0)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", p.name, err)
			}
			arguments[i] = donated
		}
	}
	outputs, err := p.exec.Call(arguments...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", p.name, err)
	}
	return outputs, nil
}

// Arguments lays lists of tensors end to end, for Run.
func Arguments(lists ...[]*tensors.Tensor) []any {
	var arguments []any
	for _, list := range lists {
		for _, t := range list {
			arguments = append(arguments, t)
		}
	}
	return arguments
}

// Spend marks tensors as Spent, for Run.
func Spend(list ...*tensors.Tensor) []any {
	arguments := make([]any, len(list))
	for i, t := range list {
		arguments[i] = Spent{t}
	}
	return arguments
}

// Upload copies values to the device.
func (d *Device) Upload(values []float32, dimensions ...int) (*tensors.Tensor, error) {
	return tensors.FromRaw(d.Backend, 0, shapes.Make(dtypes.Float32, dimensions...), dtypes.UnsafeByteSlice(values))
}

// Free returns tensors' memory at once. The garbage collector cannot see how full a device is.
func Free(list ...*tensors.Tensor) {
	for _, t := range list {
		if t != nil {
			t.MustFinalizeAll()
		}
	}
}
