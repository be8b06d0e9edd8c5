package corpus

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
)

// readCSV reads a table with any of the usual separators. Its header shows which.
func readCSV(in io.Reader, to sink) error {
	source := newTextReader(in)
	buffered := bufio.NewReaderSize(source, headerWindow)
	start, _ := buffered.Peek(headerWindow) // an error comes again with the rows
	if len(bytes.TrimSpace(start)) == 0 {
		_, err := buffered.Peek(len(start) + 1)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return source.err
		}
	}
	head, err := findHeader(string(start), to)
	if err != nil {
		return cmp.Or(source.err, err)
	}
	_, _ = buffered.Discard(head.end)

	var unparsed bytes.Buffer
	rows := newCSVReader(io.TeeReader(buffered, &unparsed), head.separator)
	for line := head.line + 1; ; {
		source.nextRecord()
		offset := rows.InputOffset()
		cells, err := rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		raw := unparsed.Next(int(rows.InputOffset() - offset))
		row := bytes.TrimLeft(raw, "\n")
		line += len(raw) - len(row)
		if err != nil {
			cells, err = withLiteralQuotes(row, head.separator, err)
		}
		if err == nil {
			err = head.take(cells, to)
		}
		if err != nil {
			return cmp.Or(source.err, atLine(line, err))
		}
		line += bytes.Count(row, []byte("\n"))
	}
}

// noSeparator is for a table of one column, where a comma is only a comma.
const noSeparator = '\x1f'

func newCSVReader(in io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(in)
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// withLiteralQuotes reads a row again whose quotes cannot be CSV's: those within a cell and, since tab-separated
// files are often written with no quoting at all, those that open one. Being lax about every row would let one stray
// quote swallow the rest of the file.
func withLiteralQuotes(row []byte, separator rune, cause error) ([]string, error) {
	fault, ok := errors.AsType[*csv.ParseError](cause)
	switch {
	case !ok:
		return nil, cause
	case errors.Is(cause, csv.ErrBareQuote):
		reader := newCSVReader(bytes.NewReader(row), separator)
		reader.LazyQuotes = true
		return reader.Read()
	case fault.StartLine == fault.Line && bytes.Count(row, []byte(`"`))%2 == 0 && unicode.IsControl(separator):
		return strings.Split(string(row), string(separator)), nil
	}
	return nil, errors.New("a quoted cell does not end in one; quote the whole cell, and double the quotes in it")
}

// take reads one row of the table.
func (h header) take(cells []string, to sink) error {
	// Some programs leave off a row's last cells when they are empty. A lone cell is a note, or half of a broken row.
	short := len(cells) <= h.column || len(cells) == 1 && filled(h.names) > 1
	switch {
	case filled(cells) == 0 || slices.EqualFunc(cells, h.names, isRepeated):
		return nil
	case short || filled(cells[min(len(cells), len(h.names)):]) > 0:
		return fmt.Errorf("the header has %d cells and this row %d; quote cells that hold %q or a line break, "+
			"and remove rows that are not data", len(h.names), len(cells), h.separator)
	}
	return to.text(h.names[h.column], cells[h.column])
}

// isRepeated tells the header again, as files that were joined end to end have it.
func isRepeated(cell, name string) bool {
	return strings.Trim(cell, "\uFEFF\" ") == strings.TrimSpace(name)
}

func filled(cells []string) int {
	n := 0
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}
