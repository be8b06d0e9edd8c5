package jinja

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"runtime/metrics"
	"syscall"
	"time"
)

// The limits for one conversation. Real templates take about a millisecond.
const (
	maxTime   = time.Second // of CPU, so that a busy machine does not get a good template refused
	maxMemory = 256 << 20
	maxGrowth = 256 << 10 // bytes of text beyond twice the messages
)

// How a worker that went over a limit ends.
const (
	exitFatal  = 2 // the Go runtime's code, for one allocation that the system cannot give
	exitTime   = 10
	exitMemory = 11
)

const workerVariable = "QUANTMARK_CHAT_TEMPLATE_WORKER"

// Turning into the worker here, and not in main, lets every program and test binary that imports the package be one.
func init() {
	if os.Getenv(workerVariable) != "" {
		serve(os.Stdin, os.Stdout)
		os.Exit(0)
	}
}

// A reply holds the text, or a fault that completes the sentence "the chat template ...".
type reply struct{ Text, Fault string }

// serve reads a template, and then answers each Input with a reply until its input ends.
func serve(in io.Reader, out io.Writer) {
	requests, replies := gob.NewDecoder(in), gob.NewEncoder(out)
	var source string
	if requests.Decode(&source) != nil {
		return
	}
	render := newRenderer(source)
	for {
		var input Input
		if requests.Decode(&input) != nil {
			return
		}
		done := make(chan struct{})
		go watch(done)
		answer := respond(render, input)
		close(done)
		if replies.Encode(answer) != nil {
			return
		}
	}
}

func respond(render renderer, in Input) reply {
	text, err := render(in)
	limit := maxGrowth
	for i, message := range in.Messages {
		limit += 2 * len(message.Content)
		in.Messages[i].Content = "..."
	}
	if err == nil && len(text) > limit {
		return reply{Fault: fmt.Sprintf("makes %d KiB of text from one conversation", len(text)>>10)}
	}
	if err == nil {
		return reply{Text: text}
	}
	// The error may quote a message. The one to report is what the template says of the same turns, blanked.
	if _, err = render(in); err != nil {
		return reply{Fault: fmt.Sprintf("fails (%.400s)", err)}
	}
	return reply{Fault: "fails on the content of a message"}
}

// watch ends the process if it goes over a limit before done is closed.
func watch(done <-chan struct{}) {
	deadline := cpuTime() + maxTime
	tick := time.Tick(2 * time.Millisecond)
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for {
		select {
		case <-done:
			return
		case <-tick:
		}
		if metrics.Read(memory); memory[0].Value.Uint64()-memory[1].Value.Uint64() > maxMemory {
			os.Exit(exitMemory)
		}
		if cpuTime() > deadline {
			os.Exit(exitTime)
		}
	}
}

// cpuTime leaves out the kernel's, which goes to mapping fresh memory and in some virtual machines is most of it.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano())
}
