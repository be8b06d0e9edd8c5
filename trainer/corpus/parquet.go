package corpus

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/parquet-go/parquet-go"
)

// readParquet copies the file to disk first, since its index is at its end.
func readParquet(in io.Reader, to sink) error {
	spool, err := os.CreateTemp("", "quantmark-*.parquet")
	if err != nil {
		return transientError{err}
	}
	defer func() { _ = spool.Close() }()
	// Without a name the copy goes when the process does, even if that is killed.
	if err := os.Remove(spool.Name()); err != nil {
		return transientError{err}
	}
	size, err := io.Copy(spool, in)
	if err != nil {
		err = fmt.Errorf("byte %d: %w", size, err)
	} else {
		// The section keeps a read at a false offset from looking like a fault of the disk.
		err = readRows(io.NewSectionReader(spool, 0, size), size, to)
	}
	if _, onDisk := errors.AsType[*fs.PathError](err); onDisk {
		return transientError{err}
	}
	return err
}

func readRows(content io.ReaderAt, size int64, to sink) (err error) {
	place := "footer"
	damaged := func(cause error) error {
		return fmt.Errorf("%s: not a whole Parquet file (%.200w); copy or export it again", place, cause)
	}
	defer func() {
		if p := recover(); p != nil { // the library's answer to some damage
			err = damaged(fmt.Errorf("%v", p))
		}
	}()
	file, err := parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return damaged(err)
	}
	fields := file.Schema().Fields()
	var names []string
	for _, field := range fields {
		names = append(names, field.Name())
	}
	at, err := to.pick(names)
	if err != nil {
		return fmt.Errorf("schema: %w", err)
	}

	place = "rows"
	name := names[at]
	rows := parquet.NewReader(file, parquet.NewSchema("", parquet.Group{name: fields[at]}))
	defer func() { _ = rows.Close() }()
	for n := 1; ; n++ {
		row := map[string]any{}
		if err := rows.Read(&row); errors.Is(err, io.EOF) && int64(n) > file.NumRows() {
			return nil
		} else if err != nil {
			place = fmt.Sprintf("row %d", n)
			return damaged(err)
		}
		if err := to.value(name, row[name]); err != nil {
			return fmt.Errorf("row %d: %w", n, err)
		}
	}
}
