package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer"
	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/device"
)

// summaryBytes is the contract's limit on a summary.
const summaryBytes = 1023

// pod is how a trainer talks to the operator. Outside a cluster both of its settings are empty, and it does nothing.
type pod struct {
	terminationLog, progressAddress string

	mutex    sync.Mutex
	progress v1alpha1.Progress
	// The pace is taken from the stage's first counted step, which for a resumed run is not 1.
	firstStep int64
	firstTime time.Time
}

func (p *pod) observe(event trainer.Event) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if event.Stage != p.progress.Stage {
		p.progress = v1alpha1.Progress{Stage: event.Stage}
	}
	if event.Steps == 0 {
		return
	}
	if p.progress.Steps == 0 {
		p.firstStep, p.firstTime = event.Step, time.Now()
	}
	p.progress.Step, p.progress.Steps = event.Step, event.Steps
	if done := event.Step - p.firstStep; done > 0 {
		p.progress.ETASeconds = int64(time.Since(p.firstTime).Seconds() * float64(event.Steps-event.Step) / float64(done))
	}
}

// serveProgress is best effort: a run is not worth failing for it.
func (p *pod) serveProgress(log io.Writer) (stop func()) {
	if p.progressAddress == "" {
		return func() {}
	}
	listener, err := net.Listen("tcp", p.progressAddress)
	if err != nil {
		_, _ = fmt.Fprintln(log, "progress is not served:", err)
		return func() {}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+v1alpha1.ProgressPath, func(w http.ResponseWriter, _ *http.Request) {
		p.mutex.Lock()
		progress := p.progress
		p.mutex.Unlock()
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(progress)
	})
	server := &http.Server{Handler: mux, ReadTimeout: 5 * time.Second, WriteTimeout: 5 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return func() { _ = server.Close() }
}

// handBack writes the termination message.
func (p *pod) handBack(runID string, result *trainer.Result, failure error) error {
	if p.terminationLog == "" {
		return nil
	}
	summary := v1alpha1.Summary{RunID: runID, Reason: reason(result, failure)}
	if failure != nil {
		summary.Message = failure.Error()
	} else {
		summary.Message = strings.Join(result.Missed, "; ")
		summary.Metrics, summary.Inputs, summary.Backend = &result.Metrics, &result.Inputs, result.Backend
		if result.Signature != nil {
			summary.Commitment = result.Signature.Commitment
		}
	}
	// An error's start says where, and its end says what to do, so a long one loses its middle.
	whole := []rune(summary.Message)
	for keep := min(len(whole), summaryBytes) / 2; ; keep = keep * 9 / 10 {
		message, err := json.Marshal(summary)
		if err != nil {
			return err
		}
		if len(message) <= summaryBytes || keep == 0 {
			return os.WriteFile(p.terminationLog, message, 0o644)
		}
		summary.Message = string(whole[:keep]) + "…" + string(whole[len(whole)-keep:])
	}
}

func reason(result *trainer.Result, failure error) string {
	switch {
	case failure == nil && result.Accepted:
		return v1alpha1.ReasonAccepted
	case failure == nil:
		return v1alpha1.ReasonAcceptanceMissed
	case errors.Is(failure, trainer.ErrInputsChanged):
		return v1alpha1.ReasonInputsChanged
	case errors.Is(failure, trainer.ErrTooSmall):
		return v1alpha1.ReasonInsufficientResources
	case errors.Is(failure, device.ErrNoGPU):
		return v1alpha1.ReasonNoGPU
	case device.IsOutOfMemory(failure):
		return v1alpha1.ReasonGPUOutOfMemory
	case badinput.Is(failure):
		return v1alpha1.ReasonBadInput
	default:
		return v1alpha1.ReasonTrainerError
	}
}
