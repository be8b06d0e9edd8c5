package store

import (
	"encoding/pem"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/test/s3server"
)

// behind opens a new store on the real server, with fault in between.
func behind(t *testing.T, fault s3server.Fault) *bucket {
	t.Helper()
	proxy := server(t).Proxy(t, fault)
	proxy.Start()
	return open(t, "s3://"+server(t).NewBucket(t)+"/run", s3Options(t, proxy.URL)).(*bucket)
}

// direct opens the same place as b, without the proxy.
func direct(t *testing.T, b Store) Store { return open(t, b.URI(""), s3Options(t, server(t).URL)) }

func refuse(w http.ResponseWriter, r *http.Request, status int, code, message string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, message)
}

func hangUp() { panic(http.ErrAbortHandler) }

// A droppingWriter hangs up after so many bytes.
type droppingWriter struct {
	http.ResponseWriter
	left int
}

func (w *droppingWriter) Write(p []byte) (int, error) {
	n, err := w.ResponseWriter.Write(p[:min(len(p), w.left)])
	if w.left -= n; n < len(p) {
		_ = http.NewResponseController(w.ResponseWriter).Flush()
		hangUp()
	}
	return n, err
}

// dropDownloads cuts every answer that carries an object's bytes.
func dropDownloads(name string, after int) s3server.Fault {
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet && path.Base(r.URL.Path) == name {
			w = &droppingDownload{droppingWriter{w, after}}
		}
		next.ServeHTTP(w, r)
	}
}

type droppingDownload struct{ droppingWriter }

func (w *droppingDownload) WriteHeader(status int) {
	if status != http.StatusPartialContent {
		w.left = math.MaxInt
	}
	w.ResponseWriter.WriteHeader(status)
}

// A tally counts how often each request has been made.
type tally struct{ counts sync.Map }

func (c *tally) try(r *http.Request) int32 {
	count, _ := c.counts.LoadOrStore(r.Method+r.URL.String(), new(atomic.Int32))
	return count.(*atomic.Int32).Add(1)
}

func isPart(r *http.Request) bool { return r.URL.Query().Has("partNumber") }

func isCompletion(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

// isCommit is true of the request that makes an object appear.
func isCommit(r *http.Request) bool {
	return isCompletion(r) || r.Method == http.MethodPut && !isPart(r)
}

func danglingUploads(t *testing.T, b *bucket) (keys []string) {
	t.Helper()
	out, err := server(t).Client.ListMultipartUploads(t.Context(), &s3.ListMultipartUploadsInput{Bucket: &b.loc.host})
	require.NoError(t, err)
	for _, upload := range out.Uploads {
		keys = append(keys, *upload.Key)
	}
	return keys
}

// exercise makes every kind of request.
func exercise(t *testing.T, s Store) {
	t.Helper()
	require.NoError(t, s.Probe(t.Context()))
	require.NoError(t, s.Sweep(t.Context(), ""))
	require.NoError(t, s.Create(t.Context(), "claim", text("mine")))
	require.NoError(t, s.Create(t.Context(), "state", tempFile(t, multipart)))
	found, err := s.List(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, []Object{{"claim", 4}, {"state", int64(len(multipart))}}, found)
	requireObject(t, s, "state", multipart)
	requireFetched(t, s, map[string][]byte{"claim": []byte("mine"), "state": multipart})
}

func caFile(t *testing.T, s *httptest.Server) string {
	t.Helper()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})
	return writeFile(t, filepath.Join(t.TempDir(), "ca.crt"), certificate)
}

// signAsAdmin lets a request that a proxy has changed pass the real server.
func signAsAdmin(t *testing.T, r *http.Request) {
	admin := aws.Credentials{AccessKeyID: s3server.AccessKey, SecretAccessKey: s3server.SecretKey}
	assert.NoError(t, v4.NewSigner().SignHTTP(r.Context(), admin, r, r.Header.Get("X-Amz-Content-Sha256"),
		"s3", s3server.Region, time.Now()))
}
