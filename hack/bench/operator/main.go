// Command operator measures the operator's binary against a real API server: how fast it launches jobs, how much
// memory it holds, and whether finished jobs cost any writes. It exits 1 if a target is missed. It needs Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"quantmark.io/quantmark/controllers/clustertest"
)

const (
	jobs      = 1000
	unrelated = 700

	launchTarget    = 40 * time.Second
	memoryTargetMiB = 64
	// linearSlack is how much more each job may cost in the upper half of the range than in the lower.
	linearSlack = 1.5
)

func main() {
	binary := flag.String("operator", "bin/quantmark-operator", "the operator's binary")
	upTo := flag.Int("up-to", 10*jobs, "the number of jobs up to which memory must grow linearly; 0 leaves that out")
	flag.Parse()
	log.SetLogger(logr.Discard())
	if err := run(signals.SetupSignalHandler(), *binary, *upTo); err != nil {
		fmt.Fprintln(os.Stderr, "bench-operator:", err)
		os.Exit(1)
	}
}

// bench holds what the measurements share. They run in order, each on what the one before left in the cluster.
type bench struct {
	cluster  *clustertest.Cluster
	operator *operator
	missed   []string
}

func run(ctx context.Context, binary string, upTo int) (err error) {
	cluster, err := clustertest.Start()
	if err != nil {
		return err
	}
	b := &bench{cluster: cluster, operator: &operator{binary: binary, kubeconfig: cluster.Kubeconfig}}
	defer func() { err = errors.Join(err, b.operator.stop(), cluster.Stop()) }()

	if err := b.addUnrelated(ctx); err != nil {
		return err
	}
	fmt.Printf("| On %d cores, shared with etcd and the API server | Measured | Target |\n|---|---|---|\n",
		runtime.NumCPU())
	if err := b.measureLaunch(ctx); err != nil {
		return err
	}
	if err := b.measureFinished(ctx); err != nil {
		return err
	}
	if upTo > jobs {
		if err := b.measureGrowth(ctx, upTo); err != nil {
			return err
		}
	}
	if len(b.missed) > 0 {
		return fmt.Errorf("missed: %s", strings.Join(b.missed, "; "))
	}
	return nil
}

func (b *bench) row(name, measured, target string, met bool) {
	fmt.Printf("| %s | %s | %s |\n", name, measured, target)
	if !met {
		b.missed = append(b.missed, name)
	}
}

func (b *bench) measureLaunch(ctx context.Context) error {
	if err := b.operator.start(ctx); err != nil {
		return err
	}
	start := time.Now()
	if err := b.launch(ctx, 0, jobs); err != nil {
		return err
	}
	took := time.Since(start)
	load, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return err
	}
	usage, err := b.operator.usage(ctx)
	if err != nil {
		return err
	}
	b.row(fmt.Sprintf("%d jobs applied until all have their Job and a status", jobs),
		fmt.Sprintf("%.1f s (operator CPU %.1f s, load average %s)", took.Seconds(), usage.cpuSeconds,
			strings.Fields(string(load))[0]),
		fmt.Sprintf("under %.0f s", launchTarget.Seconds()), took < launchTarget)
	b.memoryRow(fmt.Sprintf("beside %d each of unrelated 200 kB ConfigMaps, Secrets and Pods", unrelated), usage)
	return nil
}

func (b *bench) memoryRow(when string, usage usage) {
	b.row("Peak resident memory "+when, fmt.Sprintf("%.1f MiB", usage.peakMiB),
		fmt.Sprintf("under %d MiB", memoryTargetMiB), usage.peakMiB < memoryTargetMiB)
}

func (b *bench) measureFinished(ctx context.Context) error {
	if err := b.finishAll(ctx); err != nil {
		return err
	}
	usage, err := b.operator.usage(ctx)
	if err != nil {
		return err
	}
	if usage.writes < 2*jobs {
		return fmt.Errorf("only %.0f writes were counted for %d jobs, so the counter is broken", usage.writes, jobs)
	}
	b.memoryRow("once each also has a finished pod", usage)

	if err := errors.Join(b.operator.stop(), b.operator.start(ctx, "--resync-period=2s")); err != nil {
		return err
	}
	// A start or a resync reconciles a job at most three times: for itself, its Job and its pod.
	err = until(ctx, func() (done bool, err error) {
		usage, err = b.operator.usage(ctx)
		return usage.reconciles >= 2*3*jobs, err
	})
	if err != nil {
		return err
	}
	b.row("API writes for finished jobs, over a restart and resyncs",
		fmt.Sprintf("%.0f in %.0f reconciles", usage.writes, usage.reconciles), "none", usage.writes == 0)
	return b.operator.stop()
}

// measureGrowth adds jobs in two equal steps, and compares what a job costs in each.
func (b *bench) measureGrowth(ctx context.Context, upTo int) error {
	if err := b.operator.start(ctx); err != nil {
		return err
	}
	counts := []int{jobs, (jobs + upTo) / 2, upTo}
	var peaks []float64
	for i, count := range counts {
		if err := b.launch(ctx, counts[max(i-1, 0)], count); err != nil {
			return err
		}
		usage, err := b.operator.usage(ctx)
		if err != nil {
			return err
		}
		peaks = append(peaks, usage.peakMiB)
	}
	perJob := func(i int) float64 { return (peaks[i] - peaks[i-1]) * 1024 / float64(counts[i]-counts[i-1]) }
	b.row(fmt.Sprintf("Peak resident memory at %d, %d and %d jobs", counts[0], counts[1], counts[2]),
		fmt.Sprintf("%.0f, %.0f and %.0f MiB (%.1f, then %.1f KiB a job)",
			peaks[0], peaks[1], peaks[2], perJob(1), perJob(2)),
		"linear", perJob(2) <= linearSlack*perJob(1))
	return nil
}
