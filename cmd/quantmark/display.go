package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"quantmark.io/quantmark/trainer"
)

// display shows a run's events. show may be called from several goroutines.
type display interface {
	show(trainer.Event)
	close(failure error)
}

func newDisplay(out io.Writer) display {
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return &bars{progress: mpb.New(mpb.WithOutput(out), mpb.WithWidth(24))}
	}
	return &logLines{out: out, began: time.Now()}
}

func describe(event trainer.Event) string {
	var count string
	switch {
	case event.Bytes:
		count = humanize.IBytes(uint64(event.Step)) + " of " + humanize.IBytes(uint64(event.Steps))
	case event.Steps > 0:
		count = fmt.Sprintf("step %d", event.Step)
	}
	return strings.Trim(count+", "+event.Detail, ", ")
}

// logLines writes a line for each event, but of a stage's steps only the first and then one every two seconds.
type logLines struct {
	mutex       sync.Mutex
	out         io.Writer
	began, last time.Time
	stepping    bool // the last line was of a step
}

func (l *logLines) show(event trainer.Event) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if event.Steps > 0 && l.stepping && time.Since(l.last) < 2*time.Second {
		return
	}
	l.last, l.stepping = time.Now(), event.Steps > 0
	line := fmt.Sprintf("%6.1fs  %-8s %s", time.Since(l.began).Seconds(), event.Stage, describe(event))
	_, _ = fmt.Fprintln(l.out, strings.TrimRight(line, " "))
}

func (*logLines) close(error) {}

// bars draws a bar for each stage.
type bars struct {
	mutex    sync.Mutex
	progress *mpb.Progress
	stage    string
	bar      *mpb.Bar
	note     *atomic.Value
}

func (b *bars) show(event trainer.Event) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if event.Stage != b.stage {
		b.finish()
		note := new(atomic.Value)
		note.Store("")
		b.stage, b.note = event.Stage, note
		b.bar = b.progress.AddBar(0,
			mpb.PrependDecorators(decor.Name(event.Stage, decor.WC{W: 8, C: decor.DindentRight})),
			mpb.AppendDecorators(
				decor.Elapsed(decor.ET_STYLE_GO, decor.WC{W: 5}),
				decor.Any(func(decor.Statistics) string { return fmt.Sprint("  ", note.Load()) }),
			))
	}
	b.note.Store(describe(event))
	if event.Steps > 0 {
		b.bar.SetTotal(event.Steps, false)
		b.bar.SetCurrent(event.Step)
	}
}

func (b *bars) finish() {
	if b.bar != nil {
		b.bar.SetTotal(max(b.bar.Current(), 1), true)
	}
}

func (b *bars) close(failure error) {
	if failure == nil {
		b.finish()
	} else if b.bar != nil {
		b.bar.Abort(false)
	}
	b.progress.Wait()
}
