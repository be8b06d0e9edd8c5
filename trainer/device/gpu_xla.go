//go:build xla

package device

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/gomlx/go-xla/compute/xla"
)

// pluginVariable names the PJRT plugin to load. Given a path, XLA neither downloads a plugin nor picks its own.
const pluginVariable = "QUANTMARK_PJRT_PLUGIN"

// quickCompile leaves products to cuBLAS, and times no alternatives. A program runs too few times to repay a search.
const flagsVariable, quickCompile = "XLA_FLAGS", "--xla_gpu_autotune_level=0 --xla_gpu_enable_triton_gemm=false "

func openGPU() (*Device, error) {
	plugin := os.Getenv(pluginVariable)
	if !filepath.IsAbs(plugin) {
		return nil, fmt.Errorf("%w: set %s to the absolute path of a CUDA PJRT plugin", ErrNoGPU, pluginVariable)
	}
	// The user's own flags come later, and so prevail.
	if err := os.Setenv(flagsVariable, quickCompile+os.Getenv(flagsVariable)); err != nil {
		return nil, err
	}
	// Training multiplies in bfloat16 and evaluation needs true float32, so TF32 has no use. Memory is taken as it is
	// needed, up to a share of the GPU's that would otherwise be three quarters.
	backend, err := xla.NewWithOptions(plugin+",notf32,preallocate=false,memory_fraction=0.95", nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoGPU, err)
	}
	if backend.IsCPU() || backend.NumDevices() == 0 {
		backend.Finalize()
		return nil, fmt.Errorf("%w: %s drives none", ErrNoGPU, plugin)
	}
	return &Device{Backend: backend, Name: "xla (GPU)", IsGPU: true}, nil
}
