package store

import (
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"quantmark.io/quantmark/trainer/badinput"
)

const (
	schemeFile  = "file"
	schemeClaim = "pvc"
	schemeS3    = "s3"
	schemeHub   = "hf"
)

// A location is a parsed URI.
type location struct {
	scheme   string
	host     string // the claim, the bucket or the hub's org/name
	path     string // below host, with no slash at either end; for schemeFile, an absolute path
	revision string
}

var (
	uriPattern  = regexp.MustCompile(`(?s)^([A-Za-z][A-Za-z0-9+.-]*)://(.*)$`)
	hostPattern = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	repoPattern = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)
)

// parse reads a URI. Its errors do not quote a part that could hold a password.
func parse(uri string) (location, error) {
	match := uriPattern.FindStringSubmatch(uri)
	if match == nil {
		return parsePath(uri)
	}
	scheme, rest := strings.ToLower(match[1]), match[2]
	switch scheme {
	case schemeFile:
		u, err := url.Parse(uri)
		if err != nil || u.Host != "" && u.Host != "localhost" || strings.ContainsAny(rest, "?#") {
			return location{}, badinput.Errorf(
				"a file URI has the form file:///absolute/path, with %%, ? and # escaped; or give a plain path")
		}
		return parsePath(u.Path)
	case schemeClaim, schemeS3:
		// As in the AWS CLI, the path is literal: nothing in it is escaped.
		host, below, _ := strings.Cut(rest, "/")
		if !hostPattern.MatchString(host) {
			return location{}, badinput.Errorf(
				"%s:// must be followed by a name of letters, digits, dots and dashes, with no port or credentials", scheme)
		}
		below = strings.TrimRight(below, "/")
		if below != "" && !validName(below) {
			return location{}, badinput.Errorf(`%s: the path has an empty, "." or ".." part; spell it out`, uri)
		}
		return location{scheme: scheme, host: host, path: below}, nil
	case schemeHub:
		repo, revision, pinned := strings.Cut(strings.TrimRight(rest, "/"), "@")
		if !pinned {
			revision = "main"
		}
		if !repoPattern.MatchString(repo) || strings.Contains(repo, "--") || !validName(revision) {
			return location{}, badinput.Errorf("a hub URI has the form hf://org/name or hf://org/name@revision")
		}
		return location{scheme: scheme, host: repo, revision: revision}, nil
	default:
		return location{}, badinput.Errorf("%s:// is not supported; use hf://, s3://, pvc:// or a path", scheme)
	}
}

func parsePath(name string) (location, error) {
	if name == "" {
		return location{}, badinput.Errorf("the URI is empty; use hf://, s3://, pvc:// or a path")
	}
	abs, err := filepath.Abs(name)
	return location{scheme: schemeFile, path: abs}, err
}

// child returns the location of name, which may be empty.
func (l location) child(name string) location {
	l.path = path.Join(l.path, name)
	return l
}

func (l location) String() string {
	if l.scheme == schemeFile {
		return l.path
	}
	return l.scheme + "://" + path.Join(l.host, l.path)
}

// Overlap reports whether one location equals the other or lies inside it. A URI that Open refuses overlaps nothing.
func Overlap(a, b string) bool {
	x, errA := parse(a)
	y, errB := parse(b)
	if errA != nil || errB != nil || x.scheme != y.scheme || x.host != y.host {
		return false
	}
	if x.scheme == schemeFile {
		x.path, y.path = resolveLinks(x.path), resolveLinks(y.path)
	}
	return within(x.path, y.path) || within(y.path, x.path)
}

// within reports whether name is folder or lies below it. The empty folder is the root.
func within(name, folder string) bool {
	return folder == "" || strings.HasPrefix(name+"/", strings.TrimSuffix(folder, "/")+"/")
}

// resolveLinks follows the symbolic links in an absolute path, even to a folder that has yet to be made.
func resolveLinks(name string) string {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		existing := deepestExisting(name)
		rest := strings.TrimPrefix(name, existing)
		if resolved, err := filepath.EvalSymlinks(existing); err == nil {
			return filepath.Join(resolved, rest)
		}
		target, err := os.Readlink(existing)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(resolveLinks(filepath.Dir(existing)), target)
		}
		name = filepath.Join(target, rest)
	}
	return name
}

// deepestExisting cuts from a path the parts that are certainly absent.
func deepestExisting(name string) string {
	for {
		if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
			return name
		}
		name = filepath.Dir(name)
	}
}

// validName reports whether name stays inside any folder that it is joined to.
func validName(name string) bool {
	return name != "." && fs.ValidPath(name) && filepath.IsLocal(name) && !strings.ContainsRune(name, 0)
}

func checkNames(names ...string) error {
	for _, name := range names {
		if !validName(name) {
			return badinput.Errorf(`%q cannot name a file: it has an empty, "." or ".." part; rename it`, name)
		}
	}
	return nil
}

// checkFolder is checkNames for a folder, which may be the root.
func checkFolder(folder string) error {
	if folder == "" {
		return nil
	}
	return checkNames(folder)
}
