package weights

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"quantmark.io/quantmark/trainer/badinput"
)

// listFiles names the files under dir, apart from those in hidden folders such as .git.
func listFiles(dir string) ([]string, error) {
	if info, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, badinput.Errorf("there is no folder at %s: give the folder that holds %s", dir, configFile)
	}
	var names []string
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case err != nil: // a sub-folder that cannot be read, such as a volume's lost+found
			return fs.SkipDir
		case !entry.IsDir():
			names = append(names, name)
		case strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		}
		return nil
	})
	if err != nil {
		return nil, fileError(dir, err)
	}
	return names, nil
}

// fileError tells the faults that the folder is to blame for from those that may pass.
func fileError(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, unix.ELOOP) {
		return badinput.Errorf("%s of the model is missing or cannot be read: %w", name, err)
	}
	return fmt.Errorf("reading %s: %w", name, err)
}

// fileSize follows links, and refuses pipes and devices, on which a read might never end.
func fileSize(dir, name string) (int64, error) {
	info, err := os.Stat(filepath.Join(dir, name))
	if err != nil {
		return 0, fileError(name, err)
	}
	if !info.Mode().IsRegular() {
		return 0, badinput.Errorf("%s of the model is not a regular file: replace or remove it", name)
	}
	return info.Size(), nil
}

// checkCompanion refuses a link that would carry some unrelated file, a mounted Secret say, into the artifacts.
// A link may stay in the folder, or lead to the hub cache's blobs or to another model's folder.
func checkCompanion(dir, name string) error {
	if _, err := fileSize(dir, name); err != nil {
		return err
	}
	root, rootErr := filepath.EvalSymlinks(dir)
	target, targetErr := filepath.EvalSymlinks(filepath.Join(dir, name))
	if err := errors.Join(rootErr, targetErr); err != nil {
		return fileError(name, err)
	}
	if inside, err := filepath.Rel(root, target); err == nil && filepath.IsLocal(inside) {
		return nil
	}
	home := filepath.Dir(target)
	if _, err := os.Stat(filepath.Join(home, configFile)); err == nil || filepath.Base(home) == "blobs" {
		return nil
	}
	return badinput.Errorf("%s of the model is a link to %s, outside its folder, and would be published: "+
		"replace the link with a copy", name, target)
}

// readJSON returns a small file's text, without a byte order mark.
func readJSON(dir, name string) ([]byte, error) {
	size, err := fileSize(dir, name)
	if err != nil {
		return nil, err
	}
	if size > maxJSONSize {
		return nil, badinput.Errorf("%s has %d bytes, and the limit is %d: check that it is the right file",
			name, size, maxJSONSize)
	}
	text, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, fileError(name, err)
	}
	return bytes.TrimPrefix(text, []byte("\ufeff")), nil
}

// mapFile maps a file read-only, until the folder is closed. An empty file has no mapping.
func (f *Folder) mapFile(name string) ([]byte, error) {
	size, err := fileSize(f.dir, name)
	if err != nil || size == 0 {
		return nil, err
	}
	file, err := os.Open(filepath.Join(f.dir, name))
	if err != nil {
		return nil, fileError(name, err)
	}
	defer func() { _ = file.Close() }()
	mapped, err := unix.Mmap(int(file.Fd()), 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, fileError(name, err)
	}
	f.mappings = append(f.mappings, mapped)
	return mapped, nil
}
