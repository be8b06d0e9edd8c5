package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go/middleware"

	"quantmark.io/quantmark/trainer/badinput"
)

// errExpired marks credentials that were good once. New ones may arrive, so the fault is transient.
var errExpired = errors.New("the S3 credentials have expired or were withdrawn, and need renewing")

// A keyring hands out credentials, renews them when the server turns them down, and keeps them out of errors.
type keyring struct {
	source   aws.CredentialsProvider
	accepted atomic.Bool // the server has taken a request

	mu      sync.Mutex
	secrets []string
}

func (k *keyring) Retrieve(ctx context.Context) (aws.Credentials, error) {
	creds, err := k.source.Retrieve(ctx)
	if err != nil {
		return creds, k.explain(err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, secret := range []string{creds.SessionToken, creds.SecretAccessKey, creds.AccessKeyID} {
		if !slices.Contains(k.secrets, secret) {
			k.secrets = append(k.secrets, secret)
		}
	}
	return creds, nil
}

// explain classifies a failure to get credentials.
func (k *keyring) explain(err error) error {
	switch {
	case errors.Is(err, context.Canceled):
		return err
	case k.accepted.Load(), expired(err):
		// Not wrapped: a Secret's file that is missing for a moment is no longer bad input.
		return fmt.Errorf("%w: %s", errExpired, err.Error())
	case badinput.Is(err):
		return err
	case strings.Contains(err.Error(), "no EC2 IMDS role found"): // the end of the chain, for which the SDK has no type
		return badinput.Errorf("found no S3 credentials; name a Secret in s3.credentialsSecretRef, " +
			"use a service account with a web identity, or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case retryable(err):
		return err
	}
	return badinput.Errorf("cannot get S3 credentials: %w; check the profile, or the role and its trust policy", err)
}

// watch has the keyring see the outcome of every try.
func (k *keyring) watch(stack *middleware.Stack) error {
	return stack.Finalize.Insert(middleware.FinalizeMiddlewareFunc("Keyring",
		func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler,
		) (middleware.FinalizeOutput, middleware.Metadata, error) {
			out, metadata, err := next.HandleFinalize(ctx, in)
			return out, metadata, k.review(err)
		}), "Retry", middleware.After)
}

func (k *keyring) review(err error) error {
	if err == nil {
		k.accepted.Store(true)
		return nil
	}
	if !errors.Is(err, errExpired) && (expired(err) || k.accepted.Load() && wrongKey(err)) {
		if cache, ok := k.source.(*aws.CredentialsCache); ok {
			cache.Invalidate()
		}
		err = fmt.Errorf("%w: %w", errExpired, err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return redact(err, k.secrets...)
}

// A secretFolder is a mounted Secret. It is read for every request, since the kubelet swaps its files in place.
type secretFolder string

func (dir secretFolder) Retrieve(context.Context) (creds aws.Credentials, err error) {
	if creds.AccessKeyID, err = dir.read("AWS_ACCESS_KEY_ID", true); err != nil {
		return creds, err
	}
	if creds.SecretAccessKey, err = dir.read("AWS_SECRET_ACCESS_KEY", true); err != nil {
		return creds, err
	}
	creds.SessionToken, err = dir.read("AWS_SESSION_TOKEN", false)
	return creds, err
}

func (dir secretFolder) read(key string, required bool) (string, error) {
	data, err := os.ReadFile(filepath.Join(string(dir), key))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", badinput.Errorf("cannot read the S3 credentials: %s", err.Error())
	}
	value, ok := cleanSecret(string(data))
	if !ok {
		return "", badinput.Errorf("%s in %s is not one line of text; it must hold the value alone", key, dir)
	}
	if value == "" && required {
		return "", badinput.Errorf("the S3 credentials in %s have no %s; add that key to the Secret", dir, key)
	}
	return value, nil
}
