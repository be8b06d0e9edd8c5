//go:build !xla

package device

import "fmt"

func openGPU() (*Device, error) {
	return nil, fmt.Errorf("%w: this binary has no XLA backend; use the CUDA image, or `make build-cuda`", ErrNoGPU)
}
