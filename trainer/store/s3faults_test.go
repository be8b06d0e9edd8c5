package store

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestThrottlingLosesNothing(t *testing.T) {
	var tried tally
	exercise(t, behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch tried.try(r) % 6 {
		case 1, 2:
			refuse(w, r, http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate.")
		case 3:
			refuse(w, r, http.StatusInternalServerError, "InternalError", "")
		case 4:
			refuse(w, r, http.StatusBadRequest, "RequestTimeout", "")
		case 5:
			w.WriteHeader(http.StatusTooManyRequests) // as a gateway does, with no XML
		default:
			next.ServeHTTP(w, r)
		}
	}))
}

func TestLastingFaultsAreTransient(t *testing.T) {
	for code, status := range map[string]int{"SlowDown": 503, "InternalError": 500, "ExpiredToken": 400} {
		var down atomic.Bool
		s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if down.Load() {
				refuse(w, r, status, code, "")
				return
			}
			next.ServeHTTP(w, r)
		})
		down.Store(true)
		_, openErr := s.Open(t.Context(), "a")
		_, listErr := s.List(t.Context(), "")
		for _, err := range []error{openErr, listErr, s.Create(t.Context(), "a", text("x")), s.Probe(t.Context())} {
			requireTransient(t, err, code)
		}
	}
}

func TestDroppedConnectionsLoseNothing(t *testing.T) {
	var tried tally
	exercise(t, behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch try := tried.try(r); {
		case try == 1:
			_, _ = io.CopyN(io.Discard, r.Body, r.ContentLength/2)
			hangUp()
		case try == 2 && r.Method == http.MethodGet:
			next.ServeHTTP(&droppingWriter{w, 50}, r)
		default:
			next.ServeHTTP(w, r)
		}
	}))
}

func TestDownloadsResume(t *testing.T) {
	// No request ever gets more than a megabyte, so starting again would never finish, and a limit on the number of
	// drops would give up.
	s := behind(t, dropDownloads("model", 1<<20))
	data := noise(rangeSize + 1<<20 + 7)
	require.NoError(t, direct(t, s).Put(t.Context(), "model", Bytes(data)))
	requireFetched(t, s, map[string][]byte{"model": data})
}

func TestAFailedDownloadLeavesNoFile(t *testing.T) {
	s := behind(t, dropDownloads("model", 0))
	require.NoError(t, s.Put(t.Context(), "model", text("weights")))
	dir := t.TempDir()
	_, err := s.Fetch(t.Context(), []string{"model"}, dir, nil)
	requireTransient(t, err, "keeps dropping")
	require.NotErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Empty(t, filesIn(t, dir))
}

func TestAReplacedObjectIsNeverSpliced(t *testing.T) {
	s := behind(t, dropDownloads("data", 4))
	for _, replacement := range []string{"bbbbbbbb", "b"} {
		require.NoError(t, s.Put(t.Context(), "data", text("aaaaaaaa")))
		r, err := s.Open(t.Context(), "data")
		require.NoError(t, err)
		_, err = io.ReadFull(r, make([]byte, 4))
		require.NoError(t, err)
		require.NoError(t, s.Put(t.Context(), "data", text(replacement)))
		_, err = io.ReadAll(r)
		requireTransient(t, err, "was replaced")
		require.NoError(t, r.Close())
	}
}

func TestUploadsCarryNoChecksumTrailer(t *testing.T) {
	// The SDK only sends trailers over TLS.
	proxy := server(t).Proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		for name := range r.Header {
			if name == "X-Amz-Trailer" || strings.Contains(name, "Checksum") {
				refuse(w, r, http.StatusNotImplemented, "NotImplemented", name)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
	proxy.StartTLS()
	opts := s3Options(t, proxy.URL)
	opts.S3.CAFile = caFile(t, proxy)
	s := open(t, "s3://"+server(t).NewBucket(t), opts).(*bucket)
	exercise(t, s)

	_, err := s.client.PutObject(t.Context(),
		&s3.PutObjectInput{Bucket: &s.loc.host, Key: aws.String("a"), Body: strings.NewReader("x")},
		func(o *s3.Options) { o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenSupported })
	require.ErrorContains(t, err, "NotImplemented", "the proxy should reject the SDK's default")
}

func TestDamagedUploadsAreSentAgain(t *testing.T) {
	var tried tally
	exercise(t, behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && tried.try(r) == 1 {
			body, err := io.ReadAll(r.Body)
			assert.NoError(t, err)
			body[0]++
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		next.ServeHTTP(w, r)
	}))
}

func TestALostSuccessIsStillASuccess(t *testing.T) {
	var tried tally
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isCommit(r) && tried.try(r) == 1 {
			next.ServeHTTP(httptest.NewRecorder(), r)
			hangUp()
		}
		next.ServeHTTP(w, r)
	})
	exercise(t, s)
	require.NoError(t, s.Create(t.Context(), "empty", text("")))
	require.NoError(t, s.Put(t.Context(), "replaced", Bytes(multipart)))
	require.ErrorIs(t, s.Create(t.Context(), "claim", text("mine")), ErrExists)
	require.Empty(t, danglingUploads(t, s))
}

func TestCreateLosesToALateRival(t *testing.T) {
	var rival Store
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isCompletion(r) {
			assert.NoError(t, rival.Put(r.Context(), "state", text("rival")))
		}
		next.ServeHTTP(w, r)
	})
	rival = direct(t, s)
	require.ErrorIs(t, s.Create(t.Context(), "state", tempFile(t, multipart)), ErrExists)
	requireObject(t, s, "state", []byte("rival"))
	require.Empty(t, danglingUploads(t, s))
}

func TestCreateRepeatsAfterAConflict(t *testing.T) {
	var commits atomic.Int32
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isCommit(r) && commits.Add(1)%2 == 1 {
			refuse(w, r, http.StatusConflict, "ConditionalRequestConflict", "")
			return
		}
		next.ServeHTTP(w, r)
	})
	exercise(t, s)
}

func TestSweepAbortsDanglingUploads(t *testing.T) {
	// The pod dies after its first part: nothing more gets through, not even the abort.
	ctx, kill := context.WithCancel(t.Context())
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if ctx.Err() != nil {
			hangUp()
		}
		next.ServeHTTP(w, r)
		if isPart(r) {
			kill()
		}
	})
	require.Error(t, s.Put(ctx, "1/model", Bytes(multipart)))
	_, err := server(t).Client.CreateMultipartUpload(t.Context(),
		&s3.CreateMultipartUploadInput{Bucket: &s.loc.host, Key: aws.String("run/10/model")})
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"run/1/model", "run/10/model"}, danglingUploads(t, s))

	next := direct(t, s).(*bucket)
	require.NoError(t, next.Put(t.Context(), "1/"+tempName(), text("a killed probe")))
	require.NoError(t, next.Put(t.Context(), "1/done", text("x")))
	require.NoError(t, next.Sweep(t.Context(), "1"))
	require.Equal(t, []string{"run/10/model"}, danglingUploads(t, s))
	left, err := next.walk(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, []Object{{"1/done", 1}}, left)
}

func TestACancelledUploadAbortsItself(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isPart(r) {
			cancel()
			hangUp()
		}
		next.ServeHTTP(w, r)
	})
	require.ErrorIs(t, s.Put(ctx, "model", Bytes(multipart)), context.Canceled)
	require.Empty(t, danglingUploads(t, s))
}

func TestASweptUploadStartsAgain(t *testing.T) {
	var rival Store
	var once sync.Once
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isCompletion(r) {
			once.Do(func() { assert.NoError(t, rival.Sweep(r.Context(), "")) })
		}
		next.ServeHTTP(w, r)
	})
	rival = direct(t, s)
	require.NoError(t, s.Put(t.Context(), "model", tempFile(t, multipart)))
	requireObject(t, s, "model", multipart)
}
