package store

import (
	"bytes"
	"io"
	"os"
)

// Content is what Put and Create write.
type Content struct {
	data []byte
	path string
	sent func(bytes int64)
}

// Bytes is content held in memory.
func Bytes(data []byte) Content { return Content{data: data} }

// File is the content of a local file. A folder store links a large one instead of copying it, so afterwards the file
// may be read, removed or replaced, but not written in place.
func File(path string) Content { return Content{path: path} }

// Watched is a file's content that reports how much of it a write has taken. A write that starts again counts from 0.
func (c Content) Watched(sent func(bytes int64)) Content {
	c.sent = sent
	return c
}

type watchedFile struct {
	io.ReadSeeker
	total int64
	sent  func(bytes int64)
}

func (w *watchedFile) Read(p []byte) (int, error) {
	n, err := w.ReadSeeker.Read(p)
	w.total += int64(n)
	w.sent(w.total)
	return n, err
}

// read passes the content to use, from its start.
func (c Content) read(use func(io.Reader) error) error {
	if c.path == "" {
		return use(bytes.NewReader(c.data))
	}
	f, err := os.Open(c.path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	if c.sent != nil {
		return use(&watchedFile{ReadSeeker: f, sent: c.sent})
	}
	return use(f)
}
