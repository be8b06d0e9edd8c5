// Command gpucheck checks the trainer on a GPU host that has no network: that the GPU computes what the CPU does, and
// what a whole job costs there. It is one binary, and generates its models and text.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"quantmark.io/quantmark/hack/bench/job/race"
	"quantmark.io/quantmark/test/synthetic"
	"quantmark.io/quantmark/trainer/device"
)

type check struct {
	device, size, dtype, python, families string
	scratch                               string
}

func main() {
	var c check
	tiny := slices.DeleteFunc(synthetic.Names(), func(name string) bool { return !strings.HasPrefix(name, "tiny") })
	flag.StringVar(&c.device, "device", string(device.Auto), "auto, cpu or gpu; gpu fails if there is none")
	flag.StringVar(&c.families, "families", strings.Join(tiny, " "), "the generated models to compare the devices on")
	flag.StringVar(&c.size, "size", "135m", "the job's model on a GPU: tiny, 135m, 1b, 2.5b or 7b")
	flag.StringVar(&c.dtype, "dtype", "Float32", "the job's output.dtype; Source needs half the disk")
	flag.StringVar(&c.python, "python", "python3", "the Python in which to look for JAX's plugin and for PyTorch")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if flag.NArg() == 1 {
		err = runJob(ctx, device.Kind(c.device), flag.Arg(0))
	} else {
		err = c.run(ctx)
	}
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (c *check) run(ctx context.Context) (err error) {
	if _, err := synthetic.Config(c.size); err != nil {
		return err
	}
	if c.scratch, err = os.MkdirTemp("", "gpucheck"); err != nil {
		return err
	}
	defer os.RemoveAll(c.scratch) //nolint:errcheck // scratch

	gpu, err := c.openGPU(ctx)
	switch {
	case err == nil:
		c.device = string(device.GPU)
		fmt.Printf("## GPU check\n\n%s %s\n", gpuName(ctx), race.Machine())
	case errors.Is(err, device.ErrNoGPU) && c.device != string(device.GPU):
		c.device, c.size = string(device.CPU), "tiny"
		fmt.Printf("## GPU check\n\n**No GPU was checked** (%v). This ran on the CPU, with the tiny model. %s\n",
			err, race.Machine())
	default:
		return err
	}
	err = c.compareDevices(ctx, gpu)
	if gpu != nil {
		gpu.Close()
	}
	return errors.Join(err, c.wholeJob(ctx))
}

func (c *check) openGPU(ctx context.Context) (*device.Device, error) {
	switch device.Kind(c.device) {
	case device.CPU:
		return nil, fmt.Errorf("%w: the CPU was asked for", device.ErrNoGPU)
	case device.Auto, device.GPU:
	default:
		return nil, fmt.Errorf("-device %q is not auto, cpu or gpu", c.device)
	}
	const variable = "QUANTMARK_PJRT_PLUGIN"
	if os.Getenv(variable) == "" {
		const listFolders = `import jax_plugins; print(*jax_plugins.__path__, sep="\n")`
		output, _ := exec.CommandContext(ctx, c.python, "-c", listFolders).Output()
		for dir := range strings.Lines(string(output)) {
			plugins, _ := filepath.Glob(filepath.Join(strings.TrimSpace(dir), "xla_cuda*", "xla_cuda_plugin.so"))
			if len(plugins) > 0 {
				_ = os.Setenv(variable, slices.Max(plugins)) // for the newest CUDA
				break
			}
		}
	}
	return device.Open(device.GPU)
}
