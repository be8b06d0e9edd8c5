package store

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"quantmark.io/quantmark/trainer/badinput"
)

func hasCode(err error, codes ...string) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return ok && slices.Contains(codes, api.ErrorCode())
}

// response returns the server's answer to a failed request. Its status is 0 if there was none.
func response(err error) *http.Response {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response.Response != nil {
		return failure.Response.Response
	}
	return &http.Response{}
}

func status(err error) int { return response(err).StatusCode }

func expired(err error) bool {
	return errors.Is(err, errExpired) || hasCode(err, "ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired")
}

func wrongKey(err error) bool {
	return hasCode(err, "InvalidAccessKeyId", "SignatureDoesNotMatch", "InvalidToken", "InvalidTokenId")
}

// retryable reports whether the very same request may succeed later.
func retryable(err error) bool {
	switch {
	case expired(err):
		return true
	case badinput.Is(err), wrongKey(err), handshakeFix(err) != "":
		return false
	case errors.Is(err, io.ErrUnexpectedEOF), errors.As(err, new(*net.OpError)): // even a refusal may break off
		return true
	case status(err)/100 == 2: // a fault that came after the status had been sent
		return true
	}
	return transientStatus(status(err)) ||
		hasCode(err, "BadDigest", "IncompleteBody", "OperationAborted", "IDPCommunicationError",
			"KMS.ThrottlingException") ||
		retry.IsErrorRetryables(retry.DefaultRetryables).IsErrorRetryable(err).Bool()
}

// overtaken reports whether a request failed because of what another writer did meanwhile.
func overtaken(err error) bool {
	return status(err) == http.StatusPreconditionFailed || status(err) == http.StatusConflict ||
		hasCode(err, "NoSuchUpload", "InvalidPart")
}

// explain classifies the failure of a request about name that needs the given IAM actions.
func (b *bucket) explain(name, actions string, err error) error {
	uri := b.URI(name)
	switch {
	case err == nil:
		return nil
	case handshakeFix(err) != "":
		return badinput.Errorf("%s: %w; %s", uri, err, handshakeFix(err))
	case unreachable(err):
		return fmt.Errorf("%s: %w; check the S3 endpoint and the network", uri, err)
	case badinput.Is(err), retryable(err), overtaken(err), status(err) == 0, hasCode(err, "RequestTimeTooSkewed"):
		return fmt.Errorf("%s: %w", uri, err)
	case hasCode(err, "NoSuchKey"):
		return fmt.Errorf("%s %w", uri, ErrNotExist)
	case hasCode(err, "NoSuchBucket"):
		return badinput.Errorf("%s: there is no bucket %q; create it, or check its name and the S3 endpoint",
			uri, b.loc.host)
	case wrongKey(err):
		return badinput.Errorf("%s: the server does not know these credentials; check them and the S3 endpoint: %w",
			uri, err)
	case status(err) == http.StatusForbidden, status(err) == http.StatusUnauthorized:
		return badinput.Errorf("%s: access is denied; the credentials need %s: %w", uri, actions, err)
	}
	return badinput.Errorf("%s: the server refused; check the S3 endpoint, region and encryption key: %w", uri, err)
}
