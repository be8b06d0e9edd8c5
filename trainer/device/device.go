// Package device chooses where graphs run: GoMLX's Go backend on the CPU, or its XLA backend on a GPU.
package device

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	"github.com/gomlx/compute"
	"github.com/gomlx/compute/gobackend"
)

// Kind is the device that a caller asks for.
type Kind string

// Auto takes a GPU if there is one. GPU never falls back.
const (
	Auto Kind = "auto"
	CPU  Kind = "cpu"
	GPU  Kind = "gpu"
)

// ErrNoGPU is why Open(GPU) fails.
var ErrNoGPU = errors.New("no usable GPU")

// Device runs graphs.
type Device struct {
	Backend compute.Backend
	Name    string // for people
	IsGPU   bool
	// Compiling, if set, is told each time that a program meets new shapes.
	Compiling func(program string)

	shared sync.Map
}

// Open starts a backend.
func Open(kind Kind) (*Device, error) {
	switch kind {
	case CPU:
		return openCPU()
	case GPU:
		return openGPU()
	case Auto:
		if gpu, err := openGPU(); err == nil {
			return gpu, nil
		}
		return openCPU()
	default:
		return nil, fmt.Errorf("device %q is not one of %s, %s and %s", kind, Auto, CPU, GPU)
	}
}

func openCPU() (*Device, error) {
	backend, err := gobackend.New("")
	if err != nil {
		return nil, fmt.Errorf("starting the CPU backend: %w", err)
	}
	return &Device{Backend: backend, Name: fmt.Sprintf("go (CPU, %d cores)", runtime.GOMAXPROCS(0))}, nil
}

// Close frees all that the device holds.
func (d *Device) Close() { d.Backend.Finalize() }

// Reset returns the memory that the CPU backend keeps for reuse, which it does only as it ends. No tensor or program of
// the device may be used afterwards.
func (d *Device) Reset() error {
	if d.IsGPU {
		return nil
	}
	fresh, err := openCPU()
	if err != nil {
		return err
	}
	d.Close()
	d.Backend = fresh.Backend
	d.shared.Clear()
	runtime.GC()
	return nil
}

// Axis is one whose length varies from call to call. Its value is a length that covers most calls.
type Axis int

// The axes that vary.
const (
	RowTokens    Axis = 1024
	Targets      Axis = 256
	PromptTokens Axis = 64
)

// Pad rounds up the length of an axis. XLA compiles anew for each shape and hardly notices padding, and the Go backend
// is the other way round.
func (d *Device) Pad(axis Axis, length int) int {
	if !d.IsGPU {
		return (length + 15) / 16 * 16
	}
	padded := int(axis)
	for padded < length {
		padded *= 2
	}
	return padded
}

// Stripe is how many tokens attend at a time, or 0 for all. A CPU gains by skipping the scores that are masked, and a
// GPU would only take longer to compile.
func (d *Device) Stripe() int {
	if d.IsGPU {
		return 0
	}
	return 128
}

// IsOutOfMemory reports whether err is XLA's refusal to allocate.
func IsOutOfMemory(err error) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), "out of memory")
}
