package main

import (
	"context"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// queryGPUs gives a line for each GPU, and none where nvidia-smi is missing.
func queryGPUs(ctx context.Context, field string) string {
	output, err := exec.CommandContext(ctx, "nvidia-smi", "--query-gpu="+field, "--format=csv,noheader,nounits").Output()
	if err != nil {
		return ""
	}
	return string(output)
}

func gpuName(ctx context.Context) string {
	name, _, found := strings.Cut(queryGPUs(ctx, "name"), "\n")
	if !found {
		return "A GPU that nvidia-smi does not list."
	}
	return name + "."
}

// peakGPUMemory is the most bytes in use during work, over those before it. It asks about whole GPUs, since inside
// a container nvidia-smi cannot tell processes apart. An allocator keeps what it took, so sampling misses no peak,
// and the figure may be above what the work needs.
func peakGPUMemory(ctx context.Context, work func()) float64 {
	used := func() (bytes float64) {
		for field := range strings.FieldsSeq(queryGPUs(ctx, "memory.used")) {
			mib, _ := strconv.ParseFloat(field, 64)
			bytes += mib * (1 << 20)
		}
		return bytes
	}
	before, peak, done := used(), 0.0, make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return peak
		case <-time.After(250 * time.Millisecond):
			peak = max(peak, used()-before)
		}
	}
}
