package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"quantmark.io/quantmark/test/s3server"
	"quantmark.io/quantmark/trainer/store"
)

// A contender is a command that copies its last but one argument to its last.
type contender struct {
	name               string
	command            []string
	remote             string // what precedes a bucket's name
	uploads, downloads []cost
}

type cost struct{ seconds, cpuSeconds, peakMiB float64 }

func contenders() []*contender {
	rclone := []string{
		"rclone", "copyto", "--config=" + os.DevNull, "--s3-provider=SeaweedFS", "--s3-env-auth", "--s3-no-check-bucket",
	}
	// Tuned, rclone has our part size and concurrency, and skips its extra passes over the file for a whole-file MD5.
	tuned := slices.Concat(rclone, []string{
		"--s3-chunk-size=8M", "--s3-upload-concurrency=8", "--multi-thread-streams=8", "--multi-thread-chunk-size=32M",
		"--s3-disable-checksum", "--ignore-checksum",
	})
	return []*contender{
		{name: "Quantmark", command: os.Args[:1], remote: "s3://"},
		{name: "rclone, defaults", command: rclone, remote: ":s3:"},
		{name: "rclone, tuned", command: tuned, remote: ":s3:"},
	}
}

// transfer is Quantmark's side of the comparison.
func transfer(ctx context.Context, from, to string) error {
	s, err := store.Open(ctx, "s3://"+bucket, store.Options{})
	if err != nil {
		return err
	}
	if strings.HasPrefix(to, "s3://") {
		return s.Put(ctx, filepath.Base(to), store.File(from))
	}
	_, err = s.Fetch(ctx, []string{filepath.Base(from)}, filepath.Dir(to), nil)
	return err
}

func (c *contender) run(ctx context.Context, server *s3server.Server, from, to string) (cost, error) {
	cmd := exec.CommandContext(ctx, c.command[0], slices.Concat(c.command[1:], []string{from, to})...)
	cmd.Env = append(server.Env(), "RCLONE_S3_ENDPOINT="+server.URL, "HOME="+os.TempDir())
	start := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", c.name, err, output)
	}
	state := cmd.ProcessState
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" { // which counts bytes, where Linux counts KiB
		peak /= 1024
	}
	return cost{time.Since(start).Seconds(), (state.UserTime() + state.SystemTime()).Seconds(), peak}, nil
}

func printTable(field []*contender, mib int64) {
	fmt.Println("| Transfer | Client | Seconds (range) | MiB/s | Client's CPU seconds | Peak MiB |")
	fmt.Println("|---|---|---|---|---|---|")
	row := func(direction, name string, costs []cost) {
		sorted := func(of func(cost) float64) (values []float64) {
			for _, c := range costs {
				values = append(values, of(c))
			}
			slices.Sort(values)
			return values
		}
		middle, seconds := len(costs)/2, sorted(func(c cost) float64 { return c.seconds })
		fmt.Printf("| %s | %s | %.2f (%.2f to %.2f) | %.0f | %.2f | %.0f |\n", direction, name,
			seconds[middle], seconds[0], seconds[len(seconds)-1], float64(mib)/seconds[middle],
			sorted(func(c cost) float64 { return c.cpuSeconds })[middle],
			sorted(func(c cost) float64 { return c.peakMiB })[middle])
	}
	for _, c := range field {
		row("upload", c.name, c.uploads)
	}
	for _, c := range field {
		row("download", c.name, c.downloads)
	}
}
