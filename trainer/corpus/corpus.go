// Package corpus samples documents from prompt data: JSON Lines, JSON, CSV, plain text and Parquet, gzipped or not.
//
// Each format's reader hands over the value of one field per record. That value becomes a Document, and a sampler
// keeps those with the smallest seeded hash, so memory does not grow with the data.
package corpus

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
)

// File is one data file, local or remote. The extension of its name gives its format.
type File struct {
	Name string
	Open func() (io.ReadCloser, error)
}

// DefaultLimit is the size of a sample whose Options give none.
const DefaultLimit = 10_000

// Options say what to sample.
type Options struct {
	Field string // the field or column to read; by default "text", or else "messages"
	Limit int    // the most documents to return
	Seed  uint64
}

// A format reads a file into a sink. Its errors begin with a place in the file, such as "line 12: ".
type format func(io.Reader, sink) error

var formats = map[string]format{
	".jsonl": readJSON, ".ndjson": readJSON, ".json": readJSON,
	".csv": readCSV, ".tsv": readCSV,
	".txt": readLines, ".text": readLines,
	".parquet": readParquet,
}

const extensions = ".jsonl, .json, .csv, .tsv, .txt or .parquet"

func formatOf(name string) format {
	return formats[path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))]
}

// notData matches what lies beside data in a folder: hidden and temporary files, documents and tools' bookkeeping.
var notData = regexp.MustCompile(`(?i)(^|/)([._][^./]|\._|~\$)|` +
	`(^|/)(read_?me|licen[cs]e|copying|notice|citation|changelog)([._-][a-z]{2})?\.te?xt$|` +
	`(^|/)(dataset_infos?|dataset_dict|state|metadata|manifest)\.json$|(^|/)requirements\.txt$`)

// IsData reports whether a file in a folder of data should be read. The name is relative to that folder, with slashes.
func IsData(name string) bool {
	return formatOf(name) != nil && !notData.MatchString(name)
}

// Read returns a random sample of the documents in files, in random order, so that any prefix of it can be held out.
// Documents that differ only in white space or letter case count as one. The result depends on the set of documents
// and the seed alone: not on their order, their format or how often each occurs.
//
// A fault in a file's content is bad input. An error from opening or reading one is passed on.
func Read(ctx context.Context, files []File, options Options) ([]Document, error) {
	if len(files) == 0 {
		return nil, badinput.Errorf("no data files; give a %s file, gzipped or not, or a folder of them", extensions)
	}
	for _, file := range files {
		if formatOf(file.Name) == nil {
			return nil, badinput.Errorf("%s: unknown format; save it as %s, gzipped or not", file.Name, extensions)
		}
	}
	sample := newSampler(cmp.Or(max(options.Limit, 0), DefaultLimit), options.Seed)
	for _, file := range files {
		if err := readFile(ctx, file, sink{strings.TrimSpace(options.Field), sample.add}); err != nil {
			return nil, err
		}
	}
	documents := sample.documents()
	if len(documents) == 0 {
		where := files[0].Name
		if len(files) > 1 {
			where += fmt.Sprintf(" and %d more files", len(files)-1)
		}
		return nil, badinput.Errorf("%s: no text in any record; check the data and data.field", where)
	}
	return documents, nil
}

func readFile(ctx context.Context, file File, to sink) error {
	stream, err := file.Open()
	if err != nil {
		return fmt.Errorf("opening %s: %w", file.Name, err)
	}
	defer func() { _ = stream.Close() }()
	in := &source{ctx: ctx, stream: stream}
	content, err := decompressed(in)
	if err == nil {
		err = formatOf(file.Name)(content, to)
	}
	// A broken connection looks like a truncated file to a parser, so the source has the last word.
	if in.err != nil {
		return fmt.Errorf("reading %s: %w", file.Name, in.err)
	}
	if local, ok := errors.AsType[transientError](err); ok {
		return fmt.Errorf("reading %s: %w", file.Name, local.error)
	}
	if err != nil {
		return badinput.Errorf("%s %w", file.Name, err)
	}
	return nil
}

// A transientError is one from a format that is no fault of the file.
type transientError struct{ error }

// A source remembers why its stream failed, and fails once the context is done.
type source struct {
	ctx    context.Context
	stream io.Reader
	err    error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err = cmp.Or(s.err, s.ctx.Err()); s.err != nil {
		return 0, s.err
	}
	n, err := s.stream.Read(p)
	if err != io.EOF { //nolint:errorlint // an error that wraps io.EOF is a broken stream, not its end
		s.err = err
	}
	return n, err
}

// decompressed goes by the content, since servers and browsers unzip a file and leave its name as it was.
func decompressed(in io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(in, 256<<10)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		return buffered, nil
	}
	unzipped, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, fmt.Errorf("header: %w", damagedGzip(err))
	}
	return gzipReader{unzipped}, nil
}

type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damagedGzip(err)
	}
	return n, err
}

// damagedGzip does not wrap its cause, which a parser could take for an early end of its own input.
func damagedGzip(cause error) error {
	return fmt.Errorf("the gzip data is cut short or damaged (%s); copy the file again", cause.Error())
}
