package corpus

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRecord bounds the memory that one record takes. The longest books are a tenth of it.
const maxRecord = 64 << 20

var (
	errNotUTF8  = errors.New("this is not UTF-8 text; save the file as UTF-8")
	errNUL      = errors.New("a NUL byte, as in UTF-16 or a binary file; save the file as UTF-8 text, without NULs")
	errTooLarge = fmt.Errorf("a record is over %d MiB; save the data as JSON Lines, one document a line", maxRecord>>20)
)

// A textReader is what the text formats read: valid UTF-8 with no byte-order mark, and with Unix line ends.
type textReader struct {
	decoded  io.Reader
	line     int  // the one that the next byte is on
	inRecord int  // bytes read since nextRecord
	afterCR  bool // whether the last byte read was a carriage return
	err      error
}

func newTextReader(in io.Reader) *textReader {
	decode := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	return &textReader{decoded: transform.NewReader(in, decode), line: 1}
}

func (r *textReader) nextRecord() { r.inRecord = 0 }

func (r *textReader) Read(p []byte) (int, error) {
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.decoded.Read(p)
	n = r.unixLineEnds(p[:n])
	if nul := bytes.IndexByte(p[:n], 0); nul >= 0 {
		n, err = nul, errNUL
	}
	r.line += bytes.Count(p[:n], []byte("\n"))
	if r.inRecord += n; r.inRecord > maxRecord {
		err = errTooLarge
	}
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		err = errNotUTF8
	}
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = atLine(r.line, err)
		return n, r.err
	}
	return n, err
}

// unixLineEnds rewrites p in place, and returns its new length.
func (r *textReader) unixLineEnds(p []byte) int {
	if !r.afterCR && bytes.IndexByte(p, '\r') < 0 {
		return len(p)
	}
	out := p[:0]
	for _, b := range p {
		if b == '\r' {
			out = append(out, '\n')
		} else if b != '\n' || !r.afterCR {
			out = append(out, b)
		}
		r.afterCR = b == '\r'
	}
	return len(out)
}

func atLine(line int, err error) error { return fmt.Errorf("line %d: %w", line, err) }

// readLines takes each line of a plain text file as a document.
func readLines(in io.Reader, to sink) error {
	source := newTextReader(in)
	lines := bufio.NewReader(source)
	for {
		line, err := lines.ReadString('\n')
		// Files that were joined end to end have a byte-order mark at each seam.
		to.add(Document{Text: tidy(strings.TrimPrefix(line, "\uFEFF"))})
		if err != nil {
			return source.err
		}
		source.nextRecord()
	}
}
