// Package jinja renders chat templates as transformers does, within limits of time and memory.
//
// A template is a program that comes with the model. gonja runs it with no limit, and Go can neither stop a goroutine
// nor cap what it allocates. So each Template renders in a worker process, a second copy of this executable, which
// has an empty environment and ends itself when it goes over a limit.
package jinja

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"

	"quantmark.io/quantmark/trainer/badinput"
)

// Input is what a template sees.
type Input struct {
	Messages            []Message
	Tokens              map[string]string // bos_token and the like
	AddGenerationPrompt bool
}

// Message is one turn of a conversation.
type Message struct{ Role, Content string }

// Template is a chat template. It is safe for concurrent use, and needs no closing.
type Template struct {
	source string

	mu      sync.Mutex
	worker  *worker // started at first use
	runaway error   // once it has gone over a limit it is not run again
}

// New returns the template with this source. A fault in it shows in Render.
func New(source string) *Template {
	return &Template{source: source}
}

// Render returns the text of a conversation. Its errors never quote the content of a message, which may be a secret.
func (t *Template) Render(in Input) (string, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.runaway != nil {
		return "", t.runaway
	}
	if t.worker == nil {
		w, err := startWorker(t.source)
		if err != nil {
			return "", fmt.Errorf("starting the process that renders the chat template: %w", err)
		}
		t.worker = w
		runtime.AddCleanup(t, func(w *worker) { _ = w.stop() }, w)
	}
	var out reply
	if t.worker.requests.Encode(in) != nil || t.worker.replies.Decode(&out) != nil {
		err := explainExit(t.worker.stop())
		if t.worker = nil; badinput.Is(err) {
			t.runaway = err
		}
		return "", err
	}
	if out.Fault != "" {
		return "", refuse(out.Fault)
	}
	return out.Text, nil
}

func refuse(fault string) error {
	return badinput.Errorf("the chat template %s; fix it in chat_template.jinja or tokenizer_config.json", fault)
}

func explainExit(err error) error {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		switch exit.ExitCode() {
		case exitTime:
			return refuse(fmt.Sprintf("loops: it ran for over %v on one conversation", maxTime))
		case exitMemory, exitFatal:
			return refuse(fmt.Sprintf("needs over %d MiB for one conversation", maxMemory>>20))
		}
	}
	return fmt.Errorf("the process that renders the chat template was stopped: %w", err)
}

type worker struct {
	process  *os.Process
	requests *gob.Encoder
	replies  *gob.Decoder
	stop     func() error
}

func startWorker(source string) (*worker, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = []string{workerVariable + "=1"}
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	w := &worker{cmd.Process, gob.NewEncoder(in), gob.NewDecoder(out), sync.OnceValue(func() error {
		_ = in.Close() // the worker ends with its input, so it cannot outlive this process either
		_, _ = io.Copy(io.Discard, out)
		return cmd.Wait()
	})}
	if err := w.requests.Encode(source); err != nil {
		return nil, errors.Join(err, w.stop())
	}
	return w, nil
}
