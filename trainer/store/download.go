package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"
)

// A resumingReader reads a range of a remote object, and asks for the rest again whenever its connection drops.
type resumingReader struct {
	ctx      context.Context
	uri      string
	backoff  backoff
	request  func(from int64) (io.ReadCloser, error) // does its own retrying
	at, end  int64
	body     io.ReadCloser
	failures int // since the last byte
}

func (r *resumingReader) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 {
		if r.at == r.end {
			return 0, io.EOF
		}
		if r.body == nil {
			if r.body, err = r.request(r.at); err != nil {
				return 0, err
			}
		}
		n, err = r.body.Read(p[:min(int64(len(p)), r.end-r.at)])
		if n > 0 {
			r.at, r.failures = r.at+int64(n), 0
		} else if err != nil {
			if err := r.pauseAfter(err); err != nil {
				return 0, err
			}
		}
	}
	return n, nil
}

// pauseAfter drops a failed connection, and waits for the next try if there is one.
func (r *resumingReader) pauseAfter(cause error) error {
	_ = r.Close() // it has failed already
	if r.failures++; r.failures >= tries {
		// The cause is not wrapped: a caller would take io.ErrUnexpectedEOF for a truncated file, and so for bad input.
		return fmt.Errorf("reading %s: the connection keeps dropping at byte %d: %s", r.uri, r.at, cause.Error())
	}
	return sleep(r.ctx, r.backoff.after(r.failures))
}

func (r *resumingReader) Close() error {
	body := r.body
	if r.body = nil; body == nil {
		return nil
	}
	return body.Close()
}

// A meter adds up the bytes of concurrent downloads for a Progress.
type meter struct {
	mu          sync.Mutex
	done, total int64
	progress    Progress
}

func (m *meter) add(n int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.done += n; m.progress != nil {
		m.progress(m.done, m.total)
	}
}

func (m *meter) Write(p []byte) (int, error) {
	m.add(int64(len(p)))
	return len(p), nil
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// drain copies all of r to each writer, and closes it.
func drain(r io.ReadCloser, writers ...io.Writer) error {
	buffer := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	_, err := io.CopyBuffer(io.MultiWriter(writers...), r, buffer[:])
	return errors.Join(err, r.Close())
}

// downloadError explains the faults of the local disk, and passes on those of the remote side.
func downloadError(dir string, err error) error {
	if errors.As(err, new(*fs.PathError)) || errors.As(err, new(*os.LinkError)) {
		return writeError(dir, err)
	}
	return err
}

// concurrently calls do for 0 to count-1, a few at a time, and stops at the first error.
func concurrently(ctx context.Context, count int, do func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(streams)
	for i := range count {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(ctx, i)
		})
	}
	return group.Wait()
}
