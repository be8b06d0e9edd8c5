package main

import (
	"context"
	"errors"
	"net/http"
	"os/exec"
	"syscall"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"

	"quantmark.io/quantmark/test/loopback"
)

// operator is the binary under test, with its default settings.
type operator struct {
	binary, kubeconfig string
	process            *exec.Cmd
	metrics            string
}

// usage is what the process has used since it started.
type usage struct {
	peakMiB, cpuSeconds, writes, reconciles float64
}

// start returns once the operator serves its metrics.
func (o *operator) start(ctx context.Context, args ...string) error {
	free, err := loopback.Free(1)
	if err != nil {
		return err
	}
	o.metrics = free[0].String()
	process := exec.Command(o.binary, append(args, "--kubeconfig", o.kubeconfig, "--cpu-image=cpu", "--cuda-image=cuda",
		"--metrics-bind-address", o.metrics, "--health-probe-bind-address=0")...)
	if err := process.Start(); err != nil {
		return err
	}
	o.process = process
	return until(ctx, func() (bool, error) {
		_, err := o.usage(ctx)
		if errors.Is(err, syscall.ECONNREFUSED) {
			return false, nil
		}
		return true, err
	})
}

func (o *operator) stop() error {
	process := o.process
	if o.process = nil; process == nil {
		return nil
	}
	return errors.Join(process.Process.Signal(syscall.SIGTERM), process.Wait())
}

// usage scrapes the metrics as Prometheus would, so the peak includes what a scrape costs.
func (o *operator) usage(ctx context.Context) (u usage, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+o.metrics+"/metrics", nil)
	if err != nil {
		return u, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return u, err
	}
	defer func() { _ = response.Body.Close() }()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return u, err
	}
	for _, series := range families["rest_client_requests_total"].GetMetric() {
		for _, label := range series.GetLabel() {
			if label.GetName() == "method" && label.GetValue() != http.MethodGet {
				u.writes += series.GetCounter().GetValue()
			}
		}
	}
	for _, series := range families["controller_runtime_reconcile_total"].GetMetric() {
		u.reconciles += series.GetCounter().GetValue()
	}
	process, err := procfs.NewProc(o.process.Process.Pid)
	if err != nil {
		return u, err
	}
	status, statusErr := process.NewStatus()
	stat, statErr := process.Stat()
	u.peakMiB, u.cpuSeconds = float64(status.VmHWM)/(1<<20), stat.CPUTime()
	return u, errors.Join(statusErr, statErr)
}
