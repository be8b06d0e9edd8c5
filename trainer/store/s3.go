package store

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"quantmark.io/quantmark/trainer/badinput"
)

// bucket is a store under a prefix of an S3 bucket.
type bucket struct {
	loc      location
	client   *s3.Client
	kmsKeyID string
	backoff  backoff
}

func openBucket(ctx context.Context, loc location, opts Options) (Store, error) {
	client, err := newS3Client(ctx, opts)
	if err != nil {
		return nil, err
	}
	b := &bucket{loc, client, opts.S3.KMSKeyID, newBackoff(opts)}
	empty, err := b.isEmpty(ctx)
	if region := response(err).Header.Get("X-Amz-Bucket-Region"); region != "" && region != client.Options().Region {
		b.client = s3.New(client.Options(), func(o *s3.Options) { o.Region = region })
		empty, err = b.isEmpty(ctx)
	}
	// Whoever may only get one object cannot list, so a denial does not end the search.
	if loc.path != "" && (empty || status(err) == http.StatusForbidden && hasCode(err, "AccessDenied")) {
		parent, name := *b, path.Base(loc.path)
		parent.loc.path = strings.TrimSuffix(strings.TrimSuffix(loc.path, name), "/")
		switch object, err := parent.stat(ctx, name); {
		case err == nil && object.size > 0: // some tools and servers mark a folder with an empty object
			return newOneFile(&parent, Object{name, object.size}), nil
		case err != nil && !errors.Is(err, ErrNotExist) && !badinput.Is(err):
			return nil, err
		}
	}
	if err != nil {
		return nil, b.explain("", "s3:ListBucket", err)
	}
	return b, nil
}

func (b *bucket) isEmpty(ctx context.Context) (bool, error) {
	page, err := b.client.ListObjectsV2(ctx,
		&s3.ListObjectsV2Input{Bucket: &b.loc.host, Prefix: b.prefix(""), MaxKeys: aws.Int32(1)})
	return err == nil && len(page.Contents) == 0, err
}

func (b *bucket) URI(name string) string { return b.loc.child(name).String() }

func (b *bucket) key(name string) *string { return aws.String(b.loc.child(name).path) }

// prefix ends in a slash, so that the folder "run" does not take in "run2".
func (b *bucket) prefix(folder string) *string {
	return aws.String(strings.TrimPrefix(*b.key(folder)+"/", "/"))
}

func (b *bucket) List(ctx context.Context, folder string) ([]Object, error) {
	found, err := b.walk(ctx, folder)
	if err != nil {
		return nil, err
	}
	return listing(b.URI(folder), folder, found)
}

func (b *bucket) walk(ctx context.Context, folder string) ([]Object, error) {
	if err := checkFolder(folder); err != nil {
		return nil, err
	}
	var found []Object
	pages := s3.NewListObjectsV2Paginator(b.client, &s3.ListObjectsV2Input{Bucket: &b.loc.host, Prefix: b.prefix(folder)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, b.explain(folder, "s3:ListBucket", err)
		}
		for _, object := range page.Contents {
			// A key that ends in a slash only marks a folder.
			if key := aws.ToString(object.Key); !strings.HasSuffix(key, "/") {
				found = append(found, Object{strings.TrimPrefix(key, *b.prefix("")), aws.ToInt64(object.Size)})
			}
		}
	}
	return found, nil
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	if err := checkNames(name); err != nil {
		return err
	}
	_, err := b.client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.loc.host, Key: b.key(name)})
	if hasCode(err, "NoSuchKey") { // Amazon reports success instead
		return nil
	}
	return b.explain(name, "s3:DeleteObject", err)
}

func (b *bucket) Sweep(ctx context.Context, folder string) error {
	found, err := b.walk(ctx, folder)
	if err != nil {
		return err
	}
	for _, object := range found {
		if strings.HasPrefix(path.Base(object.Name), tempPrefix) {
			if err := b.Delete(ctx, object.Name); err != nil {
				return err
			}
		}
	}
	return b.abortUploads(ctx, folder)
}

func (b *bucket) abortUploads(ctx context.Context, folder string) error {
	pages := s3.NewListMultipartUploadsPaginator(b.client,
		&s3.ListMultipartUploadsInput{Bucket: &b.loc.host, Prefix: b.prefix(folder)})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return b.explain(folder, "s3:ListBucketMultipartUploads", err)
		}
		for _, upload := range page.Uploads {
			_, err := b.client.AbortMultipartUpload(ctx,
				&s3.AbortMultipartUploadInput{Bucket: &b.loc.host, Key: upload.Key, UploadId: upload.UploadId})
			if err != nil && !hasCode(err, "NoSuchUpload") {
				return b.explain(folder, "s3:AbortMultipartUpload", err)
			}
		}
	}
	return nil
}

// Probe also checks that the server honours conditional writes, on which racing attempts depend.
func (b *bucket) Probe(ctx context.Context) (err error) {
	name := tempName()
	// Deleting comes first, so that credentials which may not delete leave nothing behind either.
	if err := b.Delete(ctx, name); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := cleanUpContext(ctx)
		defer cancel()
		err = cmp.Or(err, b.Delete(ctx, name))
	}()
	// The first write is in parts, as weights are: that takes permissions which a small one does not.
	content := make([]byte, partSize+1)
	for range 1 + restarts { // the second write clashes, unless a Sweep took the first away
		if err := b.Create(ctx, name, Bytes(content)); errors.Is(err, ErrExists) {
			return nil
		} else if err != nil {
			return err
		}
		content = content[:1]
	}
	return badinput.Errorf("%s: the server ignores If-None-Match, so two attempts could overwrite each other; "+
		"upgrade it, or write to a volume", b.loc)
}
