// Package store reads and writes the places that a job names: folders, volume claims, S3 and the Hugging Face hub.
//
// A fault that only a person can cure, such as a missing bucket or a denied request, is a [badinput] error. Anything
// else has already been retried with patience when it comes back, and is worth another attempt.
package store

import (
	"context"
	"errors"
	"io"
	"time"
)

var (
	// ErrNotExist says that an object is certainly absent. A denied request never gives it.
	ErrNotExist = errors.New("does not exist")
	// ErrExists says that Create found another writer's object.
	ErrExists = errors.New("already exists")
)

// A Store is a tree of objects. Names are relative to its root and separated by slashes. Its methods may be called
// concurrently.
type Store interface {
	// URI says where name is. The empty name gives the store's own location, which for the hub names the commit.
	URI(name string) string

	// List returns every object below a folder ("" for the root), sorted by name. It leaves out files and folders whose
	// names start with a dot. Finding nothing is ErrNotExist, and bad input too.
	List(ctx context.Context, folder string) ([]Object, error)

	// Open streams one object, and carries on where it was after a dropped connection.
	Open(ctx context.Context, name string) (io.ReadCloser, error)

	// Fetch returns a local folder that holds the named objects, to be read and not changed. S3 downloads into dir, the
	// hub into its cache, and a folder returns itself. progress may be nil.
	Fetch(ctx context.Context, names []string, dir string, progress Progress) (string, error)

	// Put writes or replaces an object. Readers see all of it or none of it.
	Put(ctx context.Context, name string, content Content) error

	// Create is Put for a name that must be free. Of racing writers exactly one succeeds, and the rest get ErrExists.
	Create(ctx context.Context, name string, content Content) error

	// Delete removes an object, if it is there.
	Delete(ctx context.Context, name string) error

	// Sweep removes what killed writers left below a folder: multipart uploads and temporary files. A writer that is
	// still alive starts its object again.
	Sweep(ctx context.Context, folder string) error

	// Probe checks that the store can be written, and leaves nothing behind.
	Probe(ctx context.Context) error
}

// A Remote is a Store whose objects have to be downloaded.
type Remote interface {
	Store
	// Part streams the bytes [from, to) of an object. No digest can vouch for them.
	Part(ctx context.Context, name string, from, to int64) (io.ReadCloser, error)
}

// An Object is one entry of a listing.
type Object struct {
	Name string
	Size int64
}

// Progress is told how many bytes of the total are at hand. Calls never overlap.
type Progress func(done, total int64)

// Options configure Open. The zero value suits a laptop.
type Options struct {
	// ClaimsDir holds a mounted volume for each claim that a pvc:// URI may name.
	ClaimsDir string
	S3        S3Options
	Hub       HubOptions
	// MaxBackoff is the longest pause between two tries of a request. The default is 20 seconds.
	MaxBackoff time.Duration
}

// S3Options override the AWS SDK's own configuration, which comes from the environment and ~/.aws.
type S3Options struct {
	// Endpoint is the URL of a server other than Amazon's.
	Endpoint string
	Region   string
	// CredentialsDir holds files named AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, optionally, AWS_SESSION_TOKEN, as a
	// mounted Secret does. They are read again for every request.
	CredentialsDir string
	// KMSKeyID turns on SSE-KMS with that key.
	KMSKeyID string
	// CAFile holds PEM certificates to trust beside the system's.
	CAFile string
}

// HubOptions override HF_ENDPOINT, HF_TOKEN and HF_HUB_CACHE.
type HubOptions struct {
	Endpoint string
	Token    string
	CacheDir string
	// CAFile holds PEM certificates to trust beside the system's.
	CAFile string
}

// Open returns the store at a path or at a file://, pvc://claim/path, s3://bucket/prefix or hf://org/name[@revision]
// URI. A folder or prefix need not exist yet. A URI that names one file gives a read-only store of that file alone.
func Open(ctx context.Context, uri string, opts Options) (Store, error) {
	loc, err := parse(uri)
	if err != nil {
		return nil, err
	}
	switch loc.scheme {
	case schemeS3:
		return openBucket(ctx, loc, opts)
	case schemeHub:
		return openHub(ctx, loc, opts)
	default:
		return openFolder(loc, opts)
	}
}

// ReadAll returns the whole of a small object.
func ReadAll(ctx context.Context, s Store, name string) ([]byte, error) {
	r, err := s.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	return data, errors.Join(err, r.Close())
}

// Revision returns the commit that a hub store is pinned to, and "" for any other store.
func Revision(s Store) string {
	if h, ok := s.(*hub); ok {
		return h.commit
	}
	return ""
}
