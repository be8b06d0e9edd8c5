// Package race times a job as a process of its own, from start to exit: Quantmark's, or the PyTorch peer's.
package race

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/hack/bench/job/local"
	"quantmark.io/quantmark/trainer"
)

// Run is what a process cost, and what it made.
type Run struct {
	Seconds, PeakBytes float64
	Steps              int
	WPR                float64
	Passed             bool // its own gate, which takes in the proof of identity
	Stages             []trainer.Stage
}

// Ours runs spec in fresh folders. The command gets the job's file as its last argument, and prints result.json.
func Ours(ctx context.Context, spec v1alpha1.WatermarkJobSpec, command ...string) (Run, *trainer.Result, error) {
	dir, err := os.MkdirTemp("", "race")
	if err != nil {
		return Run{}, nil, err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // scratch
	return OursIn(ctx, dir, spec, command...)
}

// JobFile is the name under which OursIn leaves the job.
const JobFile = "job.json"

// OursIn is Ours in a folder that stays.
func OursIn(
	ctx context.Context, dir string, spec v1alpha1.WatermarkJobSpec, command ...string,
) (Run, *trainer.Result, error) {
	job, err := local.Job(spec, filepath.Join(dir, "output"))
	if err != nil {
		return Run{}, nil, err
	}
	file := filepath.Join(dir, JobFile)
	if err := writeJSON(file, job); err != nil {
		return Run{}, nil, err
	}
	var result trainer.Result
	run, err := Timed(ctx, &result, slices.Concat(command, []string{file})...)
	run.Steps, run.Stages, run.Passed = result.Steps, result.Stages, result.Accepted && result.Identity.Proved
	if wpr := result.Metrics.WPR; wpr != nil {
		run.WPR = *wpr
	}
	return run, &result, err
}

// Timed reads the command's output as JSON. A command that misses its gate prints that too, whatever its exit code.
// With a nil output, the command must succeed.
func Timed(ctx context.Context, output any, command ...string) (Run, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr

	// On Linux a child's peak memory starts at its parent's, so that is forgotten first.
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
	syscall.Sync() // or it would pay for the writes of the one before

	began := time.Now()
	failure := cmd.Run()
	seconds := time.Since(began).Seconds()
	err := failure
	if output != nil {
		err = json.Unmarshal(stdout.Bytes(), output)
	}
	if err != nil {
		return Run{}, fmt.Errorf("%s gave no result: %w\n%s", strings.Join(command, " "), cmp.Or(failure, err), &stderr)
	}
	if failure != nil {
		log.Printf("%s missed its gate:\n%s", command[0], &stderr)
	}
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" { // which counts bytes, where Linux counts KiB
		peak *= 1024
	}
	return Run{Seconds: seconds, PeakBytes: peak, Passed: failure == nil}, nil
}

func writeJSON(path string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o644)
}
