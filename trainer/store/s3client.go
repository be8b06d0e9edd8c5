package store

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"quantmark.io/quantmark/trainer/badinput"
)

// defaultRegion is what servers other than Amazon's expect. Amazon answers it with the bucket's true region.
const defaultRegion = "us-east-1"

func newS3Client(ctx context.Context, opts Options) (*s3.Client, error) {
	if opts.S3.Endpoint != "" {
		if u, err := parseEndpoint("S3", opts.S3.Endpoint); err != nil {
			return nil, err
		} else if u.User != nil {
			return nil, badinput.Errorf("the S3 endpoint holds credentials; put them in a Secret instead")
		}
	}
	settings, err := transportSettings(opts.S3.CAFile)
	if err != nil {
		return nil, err
	}
	load := []func(*config.LoadOptions) error{
		config.WithRegion(opts.S3.Region),
		config.WithDefaultRegion(defaultRegion),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTransportOptions(settings).WithReadTimeout(0)),
		config.WithLogger(logging.Nop{}),
	}
	if opts.S3.CredentialsDir != "" {
		load = append(load, config.WithCredentialsProvider(aws.AnonymousCredentials{})) // skips the chain
	}
	cfg, err := config.LoadDefaultConfig(ctx, load...)
	if err != nil {
		return nil, badinput.Errorf("the AWS configuration in the environment or in ~/.aws is faulty: %w", err)
	}
	keys := &keyring{source: cfg.Credentials}
	if opts.S3.CredentialsDir != "" {
		keys.source = secretFolder(opts.S3.CredentialsDir)
	}
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		if opts.S3.Endpoint != "" {
			o.BaseEndpoint = aws.String(strings.TrimRight(opts.S3.Endpoint, "/"))
		}
		o.UsePathStyle = o.BaseEndpoint != nil
		o.Credentials = keys
		o.Retryer, o.RetryMaxAttempts = newRetryer(newBackoff(opts), keys), 0
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.APIOptions = append(o.APIOptions, useContentMD5, keys.watch)
	}), nil
}

// useContentMD5 guards uploads with the one checksum that every S3 server takes. Many reject the SDK's trailers, and
// a bucket with Object Lock rejects an upload that has none. The header is signed, so the body needs no second hash.
func useContentMD5(stack *middleware.Stack) error {
	if stack.ID() != "PutObject" && stack.ID() != "UploadPart" {
		return nil
	}
	if err := v4.SwapComputePayloadSHA256ForUnsignedPayloadMiddleware(stack); err != nil {
		return err
	}
	return smithyhttp.AddContentChecksumMiddleware(stack)
}

func newRetryer(pause backoff, keys *keyring) aws.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = tries
		o.RateLimiter = ratelimit.None // the default budget runs out in the middle of a long throttled upload
		o.Retryables = []retry.IsErrorRetryable{
			retry.NoRetryCanceledError{},
			retry.IsErrorRetryableFunc(func(err error) aws.Ternary { return aws.BoolTernary(retryable(err)) }),
		}
		o.Backoff = retry.BackoffDelayerFunc(func(failures int, err error) (time.Duration, error) {
			if failures >= firstTries && !keys.accepted.Load() && (unreachable(err) || expired(err) || status(err)/100 == 2) {
				return 0, err
			}
			return pause.after(failures), nil
		})
	})
}
