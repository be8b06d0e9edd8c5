package store

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/test/s3server"
)

func TestMissingBucket(t *testing.T) {
	_, err := Open(t.Context(), "s3://no-such-bucket/run", s3Options(t, server(t).URL))
	requireBadInput(t, err, `there is no bucket "no-such-bucket"`)
	require.NotErrorIs(t, err, ErrNotExist)
}

func TestReadOnlyCredentials(t *testing.T) {
	opts := s3Options(t, server(t).URL)
	writeCredentials(t, opts.S3.CredentialsDir, s3server.ReaderAccessKey, s3server.ReaderSecretKey)
	s := open(t, "s3://"+server(t).NewBucket(t)+"/run", opts)
	requireBadInput(t, s.Probe(t.Context()), "access is denied")
	requireBadInput(t, s.Put(t.Context(), "a", Bytes(multipart)), "need s3:PutObject")
}

func TestADenialIsNeverAbsence(t *testing.T) {
	// Amazon's answers to credentials that have s3:GetObject and lack s3:ListBucket.
	proxy := server(t).Proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/train.txt") {
			refuse(w, r, http.StatusForbidden, "AccessDenied", "Access Denied")
			return
		}
		next.ServeHTTP(w, r)
	})
	proxy.Start()
	admin := open(t, "s3://"+server(t).NewBucket(t), s3Options(t, server(t).URL))
	require.NoError(t, admin.Put(t.Context(), "train.txt", text("x")))

	file := open(t, admin.URI("train.txt"), s3Options(t, proxy.URL))
	requireObject(t, file, "train.txt", []byte("x"))
	_, openErr := Open(t.Context(), admin.URI("missing"), s3Options(t, proxy.URL))
	_, getErr := file.(oneFile).parent.Open(t.Context(), "missing")
	for _, err := range []error{openErr, getErr} {
		requireBadInput(t, err, "s3:ListBucket")
		require.NotErrorIs(t, err, ErrNotExist)
	}
}

func TestProbeRefusesAServerWithoutConditionalWrites(t *testing.T) {
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut || isPart(r) {
			next.ServeHTTP(w, r)
		}
	})
	requireBadInput(t, s.Probe(t.Context()), "ignores If-None-Match")
}

func TestProbeRefusesCredentialsThatCannotUploadInParts(t *testing.T) {
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && r.URL.Query().Has("uploads") {
			refuse(w, r, http.StatusForbidden, "AccessDenied", "Access Denied")
			return
		}
		next.ServeHTTP(w, r)
	})
	requireBadInput(t, s.Probe(t.Context()), "denied")
}

func TestAWatchedFileReportsBeforeItIsDone(t *testing.T) {
	data := noise(2*partSize + 1)
	var sent []int64
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
	require.NoError(t, s.Put(t.Context(), "large", tempFile(t, data).Watched(func(n int64) { sent = append(sent, n) })))
	requireObject(t, s, "large", data)
	require.Less(t, sent[0], int64(len(data)))
	require.EqualValues(t, len(data), sent[len(sent)-1])
}

func TestListingsSpanPages(t *testing.T) {
	var pages atomic.Int32
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if query := r.URL.Query(); query.Has("list-type") && !query.Has("max-keys") {
			pages.Add(1)
			r.URL.RawQuery += "&max-keys=2"
			signAsAdmin(t, r)
		}
		next.ServeHTTP(w, r)
	})
	for i := range 5 {
		require.NoError(t, s.Put(t.Context(), fmt.Sprint(i), text("x")))
	}
	found, err := s.List(t.Context(), "")
	require.NoError(t, err)
	require.Len(t, found, 5)
	require.EqualValues(t, 3, pages.Load())
}

func TestListedKeysCannotEscape(t *testing.T) {
	// Amazon stores such keys as they are; this server would tidy them.
	s := behind(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = fmt.Fprint(w, `<ListBucketResult><Contents><Key>run/</Key></Contents>
			<Contents><Key>run/a/../../config.json</Key><Size>1</Size></Contents></ListBucketResult>`)
	})
	_, err := s.List(t.Context(), "")
	requireBadInput(t, err, `"a/../../config.json" cannot name a file`)
}

func TestTheBucketsRegionIsFollowed(t *testing.T) {
	s := behind(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
			refuse(w, r, http.StatusMovedPermanently, "PermanentRedirect", "")
			return
		}
		next.ServeHTTP(w, r)
	})
	require.NoError(t, s.Probe(t.Context()))
}

func TestEveryWriteAsksForKMS(t *testing.T) {
	// A bucket policy that demands one key. The server has no KMS, so the headers end here.
	proxy := server(t).Proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		const method, key = "X-Amz-Server-Side-Encryption", "X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id"
		starts := r.Method == http.MethodPut && !isPart(r) || r.Method == http.MethodPost && !isCompletion(r)
		if starts != (r.Header.Get(method) == "aws:kms" && r.Header.Get(key) == "alias/releases") {
			refuse(w, r, http.StatusForbidden, "AccessDenied", "")
			return
		}
		r.Header.Del(method)
		r.Header.Del(key)
		signAsAdmin(t, r)
		next.ServeHTTP(w, r)
	})
	proxy.Start()
	uri, opts := "s3://"+server(t).NewBucket(t), s3Options(t, proxy.URL)
	requireBadInput(t, open(t, uri, opts).Probe(t.Context()), "SSE-KMS")
	opts.S3.KMSKeyID = "alias/releases"
	exercise(t, open(t, uri, opts))
}

func TestFaultyEndpoints(t *testing.T) {
	private := server(t).Proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) { next.ServeHTTP(w, r) })
	private.StartTLS()
	for endpoint, message := range map[string]string{
		private.URL: "supply the CA bundle",
		strings.Replace(server(t).URL, "http", "https", 1):      "start the endpoint with http://",
		strings.TrimPrefix(server(t).URL, "http://"):            "not a URL",
		strings.Replace(server(t).URL, "//", "//a:hunter2@", 1): "holds credentials",
	} {
		_, err := Open(t.Context(), "s3://ready", s3Options(t, endpoint))
		requireBadInput(t, err, message)
		require.NotContains(t, err.Error(), "hunter2")
	}

	opts := s3Options(t, private.URL)
	opts.S3.CAFile = writeFile(t, filepath.Join(t.TempDir(), "ca.crt"), []byte("not PEM"))
	_, err := Open(t.Context(), "s3://ready", opts)
	requireBadInput(t, err, "holds no PEM certificate")

	private.Close()
	_, err = Open(t.Context(), "s3://ready", s3Options(t, private.URL))
	requireTransient(t, err, "check the S3 endpoint")
}

// Go reads the proxy variables once, and never sends requests for the loopback interface to a proxy. So the store runs
// in a process of its own, and names a host that only the proxy knows.
func TestProxyFromTheEnvironment(t *testing.T) {
	const host = "s3.invalid"
	if os.Getenv("STORE_TEST_CHILD") != "" {
		requireObject(t, open(t, "s3://ready", s3Options(t, "http://"+host)), "ready", []byte("ready"))
		return
	}
	var proxied atomic.Bool
	proxy := server(t).Proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		proxied.Store(true)
		assert.Equal(t, host, r.URL.Host)
		next.ServeHTTP(w, r)
	})
	proxy.Start()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = []string{"STORE_TEST_CHILD=1", "HTTP_PROXY=" + proxy.URL}
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%s", output)
	require.True(t, proxied.Load())
}

func TestASilentConnectionTimesOut(t *testing.T) {
	silent := httptest.NewServer(http.NotFoundHandler()) // waits for a request that never comes
	defer silent.Close()
	conn, err := net.Dial("tcp", silent.Listener.Addr().String())
	require.NoError(t, err)
	_, err = watchedConn{conn, time.Millisecond}.Read(make([]byte, 1))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.True(t, retryable(err))
	require.NoError(t, conn.Close())
}
