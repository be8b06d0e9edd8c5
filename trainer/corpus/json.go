package corpus

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
)

// readJSON reads JSON and JSON Lines alike: a series of records, or of lists of records.
func readJSON(in io.Reader, to sink) error {
	source := newTextReader(in)
	// The source has checked the bytes. This lets through the halves of emoji that scrapers leave as \ud83d.
	decoder := jsontext.NewDecoder(source, jsontext.AllowInvalidUTF8(true))
	// lineAt counts back from the source, which is ahead of the decoder.
	lineAt := func(offset int64) int {
		ahead := decoder.UnreadBuffer()
		ahead = ahead[min(max(offset-decoder.InputOffset(), 0), int64(len(ahead))):]
		return source.line - bytes.Count(ahead, []byte("\n"))
	}
	for {
		source.nextRecord()
		var record any
		var err error
		if kind := decoder.PeekKind(); kind == '[' && decoder.StackDepth() == 0 || kind == ']' {
			_, err = decoder.ReadToken()
		} else {
			var raw jsontext.Value
			if raw, err = decoder.ReadValue(); err == nil {
				err = json.Unmarshal(raw, &record, decoder.Options())
			}
		}
		if errors.Is(err, io.EOF) {
			return source.err
		}
		if err != nil {
			offset := decoder.InputOffset()
			if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
				offset, err = syntax.ByteOffset, syntax.Err
			}
			err = fmt.Errorf("not valid JSON (%.200w); look for a cut record, NaN, a comment or a stray comma", err)
			return cmp.Or(source.err, atLine(lineAt(offset), err))
		}
		if err := to.record(record); err != nil {
			return atLine(lineAt(decoder.InputOffset()), err)
		}
	}
}
