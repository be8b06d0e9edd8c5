package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// rangeSize is how much of a file one request downloads.
const rangeSize = 32 << 20

// readActions includes listing, without which S3 answers for a missing object with 403.
const readActions = "s3:GetObject and s3:ListBucket, and kms:Decrypt under SSE-KMS"

// A version is an object as it was at one moment.
type version struct {
	name   string
	size   int64
	etag   *string
	writer string
}

// stat gets one byte, because the answer to a HEAD has no error code: an expired token would look like a bad request,
// and a missing bucket like a missing key.
func (b *bucket) stat(ctx context.Context, name string) (version, error) {
	if err := checkNames(name); err != nil {
		return version{}, err
	}
	in := &s3.GetObjectInput{Bucket: &b.loc.host, Key: b.key(name), Range: aws.String("bytes=0-0")}
	out, err := b.client.GetObject(ctx, in)
	if status(err) == http.StatusRequestedRangeNotSatisfiable { // it is empty
		in.Range = nil
		out, err = b.client.GetObject(ctx, in)
	}
	if err != nil {
		return version{}, b.explain(name, readActions, err)
	}
	defer out.Body.Close()                   //nolint:errcheck // only read
	_, _ = io.CopyN(io.Discard, out.Body, 2) // reaching the end keeps the connection for reuse
	found := version{name, aws.ToInt64(out.ContentLength), out.ETag, out.Metadata[writerKey]}
	if out.ContentRange != nil {
		found.size, err = strconv.ParseInt(path.Base(*out.ContentRange), 10, 64)
	}
	return found, err
}

// read streams a range of v. It fails if the object is replaced, and so never joins parts of two versions.
func (b *bucket) read(ctx context.Context, v version, start, end int64) io.ReadCloser {
	request := func(from int64) (io.ReadCloser, error) {
		out, err := b.client.GetObject(ctx, &s3.GetObjectInput{
			Bucket: &b.loc.host, Key: b.key(v.name), Range: aws.String(fmt.Sprintf("bytes=%d-%d", from, end-1)),
		})
		switch {
		case err != nil && status(err) != http.StatusRequestedRangeNotSatisfiable:
			return nil, b.explain(v.name, readActions, err)
		case err != nil:
			return nil, fmt.Errorf("%s %w", b.URI(v.name), errReplaced)
		case aws.ToString(out.ETag) != aws.ToString(v.etag):
			return nil, errors.Join(fmt.Errorf("%s %w", b.URI(v.name), errReplaced), out.Body.Close())
		case from > 0 && out.ContentRange == nil:
			return nil, errors.Join(fmt.Errorf("%s: the server ignored a Range header", b.URI(v.name)), out.Body.Close())
		}
		return out.Body, nil
	}
	return &resumingReader{ctx: ctx, uri: b.URI(v.name), backoff: b.backoff, request: request, at: start, end: end}
}

var errReplaced = errors.New("was replaced while it was being read")

func (b *bucket) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	v, err := b.stat(ctx, name)
	if err != nil {
		return nil, err
	}
	return b.read(ctx, v, 0, v.size), nil
}

func (b *bucket) Part(ctx context.Context, name string, from, to int64) (io.ReadCloser, error) {
	v, err := b.stat(ctx, name)
	if err != nil {
		return nil, err
	}
	return b.read(ctx, v, from, to), nil
}

func (b *bucket) Fetch(ctx context.Context, names []string, dir string, progress Progress) (string, error) {
	versions := make([]version, len(names))
	err := concurrently(ctx, len(names), func(ctx context.Context, i int) (err error) {
		versions[i], err = b.stat(ctx, names[i])
		return err
	})
	if err != nil {
		return "", err
	}
	count := &meter{progress: progress}
	for _, v := range versions {
		count.total += v.size
	}
	count.add(0)
	err = concurrently(ctx, len(versions), func(ctx context.Context, i int) error {
		target := filepath.Join(dir, versions[i].name)
		return withTemp(target, func(temp string) error {
			if err := b.download(ctx, versions[i], temp, count); err != nil {
				return err
			}
			return os.Rename(temp, target)
		})
	})
	if err != nil {
		return "", downloadError(dir, err)
	}
	return dir, nil
}

// download writes ranges straight to their place in the file. The transfer manager would buffer each of them, and
// repeat it from its start, without a pause, when a connection drops.
func (b *bucket) download(ctx context.Context, v version, target string, count *meter) error {
	f, err := os.Create(target)
	if err != nil {
		return err
	}
	err = concurrently(ctx, int((v.size+rangeSize-1)/rangeSize), func(ctx context.Context, i int) error {
		start := int64(i) * rangeSize
		return drain(b.read(ctx, v, start, min(start+rangeSize, v.size)), io.NewOffsetWriter(f, start), count)
	})
	return errors.Join(err, f.Close())
}
