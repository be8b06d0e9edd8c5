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
}

// Bytes is content held in memory.
func Bytes(data []byte) Content { return Content{data: data} }

// File is the content of a local file. A folder store links a large one instead of copying it, so afterwards the file
// may be read, removed or replaced, but not written in place.
func File(path string) Content { return Content{path: path} }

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
	return use(f)
}
