package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"mime"
	"path"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager"
	"github.com/aws/aws-sdk-go-v2/feature/s3/transfermanager/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	// partSize bounds an upload's memory at partSize * (streams + 2), or 80 MiB. Parts grow for files above 78 GiB.
	partSize = 8 << 20
	// writerKey names the metadata that tells a write whose answer was lost from another writer's.
	writerKey = "quantmark-writer"

	writeActions = "s3:PutObject, and kms:GenerateDataKey and kms:Decrypt under SSE-KMS"
)

func (b *bucket) Put(ctx context.Context, name string, content Content) error {
	return b.write(ctx, name, content, nil)
}

func (b *bucket) Create(ctx context.Context, name string, content Content) error {
	if content.path != "" { // the server would only refuse after the last of many gigabytes
		if _, err := b.stat(ctx, name); err == nil {
			return fmt.Errorf("%s %w", b.URI(name), ErrExists)
		} else if !errors.Is(err, ErrNotExist) {
			return err
		}
	}
	return b.write(ctx, name, content, aws.String("*"))
}

func (b *bucket) write(ctx context.Context, name string, content Content, ifNoneMatch *string) error {
	if err := checkNames(name); err != nil {
		return err
	}
	writer := rand.Text()
	in := transfermanager.UploadObjectInput{
		Bucket: &b.loc.host, Key: b.key(name), IfNoneMatch: ifNoneMatch, Metadata: map[string]string{writerKey: writer},
	}
	if kind := mime.TypeByExtension(path.Ext(name)); kind != "" { // lets a browser show the report
		in.ContentType = &kind
	}
	if b.kmsKeyID != "" {
		in.ServerSideEncryption, in.SSEKMSKeyID = types.ServerSideEncryptionAwsKms, &b.kmsKeyID
	}
	for failures := 1; ; failures++ {
		err := content.read(func(r io.Reader) error { return b.upload(ctx, in, r) })
		if !overtaken(err) {
			return b.explain(name, writeActions, err)
		}
		// When a success is lost on its way back, the retry is overtaken by the first try. Only the object can tell.
		switch found, err := b.stat(ctx, name); {
		case err != nil && !errors.Is(err, ErrNotExist):
			return err
		case err == nil && found.writer == writer:
			return nil
		case err == nil && ifNoneMatch != nil:
			return fmt.Errorf("%s %w", b.URI(name), ErrExists)
		}
		if failures >= restarts {
			return b.explain(name, writeActions, err)
		}
		if err := sleep(ctx, b.backoff.after(failures)); err != nil {
			return err
		}
	}
}

func (b *bucket) upload(ctx context.Context, in transfermanager.UploadObjectInput, body io.Reader) error {
	in.Body = body
	client := &uploadClient{Client: b.client}
	_, err := transfermanager.New(client, func(o *transfermanager.Options) {
		o.PartSizeBytes, o.MultipartUploadThreshold, o.Concurrency = partSize, partSize, streams
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired // it overrides the client's
	}).UploadObject(ctx, &in)
	return cmp.Or(err, client.completion)
}

// uploadClient keeps two errors from the transfer manager. It would print a failed completion, which is how Create
// normally loses a race, and it would put a failed abort in front of the error that led to it.
type uploadClient struct {
	*s3.Client
	completion error
}

func (c *uploadClient) CompleteMultipartUpload(ctx context.Context, in *s3.CompleteMultipartUploadInput,
	opts ...func(*s3.Options),
) (*s3.CompleteMultipartUploadOutput, error) {
	if _, c.completion = c.Client.CompleteMultipartUpload(ctx, in, opts...); c.completion != nil {
		_, _ = c.AbortMultipartUpload(ctx,
			&s3.AbortMultipartUploadInput{Bucket: in.Bucket, Key: in.Key, UploadId: in.UploadId})
	}
	return &s3.CompleteMultipartUploadOutput{}, nil
}

func (c *uploadClient) AbortMultipartUpload(ctx context.Context, in *s3.AbortMultipartUploadInput,
	opts ...func(*s3.Options),
) (*s3.AbortMultipartUploadOutput, error) {
	ctx, cancel := cleanUpContext(ctx)
	defer cancel()
	_, _ = c.Client.AbortMultipartUpload(ctx, in, opts...) // Sweep is the fallback
	return &s3.AbortMultipartUploadOutput{}, nil
}

// cleanUpContext outlives ctx, but fits inside the 30 seconds that an evicted pod has.
func cleanUpContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}
