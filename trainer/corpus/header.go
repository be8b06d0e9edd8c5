package corpus

import (
	"errors"
	"slices"
	"strings"
)

// A table's header is looked for in this many bytes, and below at most this many rows of titles.
const (
	headerWindow = 1 << 20
	maxTitles    = 20
)

// A header is a line of a table, read as the names of its columns.
type header struct {
	line, end int // its number, and the offset of the line after it
	text      string
	afterGap  bool // whether an empty row is above it
	separator rune
	names     []string
	column    int // the one to read
}

// findHeader returns the first line that names the field to read, if what is above it can be a title.
func findHeader(start string, to sink) (header, error) {
	lines := firstLines(start)
	if len(lines) == 0 {
		return header{}, atLine(1, errors.New("no header; add a first row that names the columns"))
	}
	for i := range lines {
		h := &lines[i]
		err := h.parse(to)
		if errors.Is(err, errNoField) || !h.canFollow(lines[:i]) {
			continue
		}
		// A title may itself be "Text". Then the real header comes next, and is wider.
		if i+1 < len(lines) && filled(h.names) == 1 {
			if next := lines[i+1]; next.parse(to) == nil && filled(next.names) > 1 {
				continue
			}
		}
		if err != nil {
			return header{}, atLine(h.line, err)
		}
		return *h, nil
	}
	// The line to complain of is the first, unless that is set apart as a title.
	likely := lines[0]
	if len(lines) > 1 && lines[1].afterGap && filled(likely.names) == 1 {
		likely = lines[1]
	}
	if _, err := to.pick(likely.names); err != nil {
		return header{}, atLine(likely.line, err)
	}
	return header{}, atLine(likely.line, errors.New("cannot tell this header from the rows above it; remove those"))
}

func firstLines(start string) []header {
	var lines []header
	var h header
	for line := range strings.Lines(start) {
		h.line, h.end, h.text = h.line+1, h.end+len(line), line
		empty := strings.Trim(line, " \t\n,;|\"") == ""
		if !empty {
			if lines = append(lines, h); len(lines) > maxTitles {
				break
			}
		}
		h.afterGap = empty
	}
	return lines
}

// parse chooses the separator that shows the field to read or, if none does, the one that gives the most cells.
func (h *header) parse(to sink) error {
	h.separator, h.names = noSeparator, splitLine(h.text, noSeparator)
	var best error
	h.column, best = to.pick(h.names)
	for _, separator := range ",\t;|" {
		names := splitLine(h.text, separator)
		column, err := to.pick(names)
		found, hadFound := !errors.Is(err, errNoField), !errors.Is(best, errNoField)
		if found && !hadFound || found == hadFound && len(names) > len(h.names) {
			h.separator, h.names, h.column, best = separator, names, column, err
		}
	}
	return best
}

func splitLine(line string, separator rune) []string {
	cells, err := newCSVReader(strings.NewReader(line), separator).Read()
	if err != nil {
		return []string{strings.TrimSpace(line)}
	}
	return cells
}

// canFollow reports whether the lines above h can be titles. If they are as wide as h they are more likely the real
// header and its rows, and h a row in which some cell happens to say "text".
func (h *header) canFollow(above []header) bool {
	return !slices.ContainsFunc(above, func(title header) bool {
		inQuotedCell := strings.Count(title.text, `"`)%2 == 1
		asWide := filled(splitLine(title.text, h.separator)) >= max(2, filled(h.names))
		return inQuotedCell || asWide && !h.afterGap
	})
}
