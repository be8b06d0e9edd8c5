package store

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/test/s3server"
	"quantmark.io/quantmark/trainer/badinput"
)

var (
	launched     *s3server.Server
	sharedServer = sync.OnceValue(func() (err error) {
		launched, err = s3server.Launch()
		return err
	})
)

// TestMain keeps the tests from the developer's own credentials and cache, and from every server but their own.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		for _, prefix := range []string{"AWS_", "HF_", "HUGGINGFACE_", "TRANSFORMERS_"} {
			if strings.HasPrefix(name, prefix) {
				_ = os.Unsetenv(name)
			}
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for _, name := range []string{"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "HF_TOKEN_PATH"} {
		_ = os.Setenv(name, os.DevNull)
	}
	m.Run()
	if launched != nil {
		launched.Close()
	}
}

func server(t *testing.T) *s3server.Server {
	t.Helper()
	require.NoError(t, sharedServer())
	return launched
}

// s3Options reach endpoint as the admin, and retry without waiting.
func s3Options(t *testing.T, endpoint string) Options {
	t.Helper()
	dir := t.TempDir()
	writeCredentials(t, dir, s3server.AccessKey, s3server.SecretKey)
	return Options{S3: S3Options{Endpoint: endpoint, CredentialsDir: dir}, MaxBackoff: time.Millisecond}
}

func writeCredentials(t *testing.T, dir, accessKey, secretKey string) {
	t.Helper()
	writeFile(t, filepath.Join(dir, "AWS_ACCESS_KEY_ID"), []byte(accessKey))
	writeFile(t, filepath.Join(dir, "AWS_SECRET_ACCESS_KEY"), []byte(secretKey))
}

func open(t *testing.T, uri string, opts Options) Store {
	t.Helper()
	s, err := Open(t.Context(), uri, opts)
	require.NoError(t, err)
	return s
}

// noise is the same for the same size, and does not compress.
func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, size))).Read(data)
	return data
}

// multipart needs two parts.
var multipart = noise(partSize + 1000)

func text(s string) Content { return Bytes([]byte(s)) }

func writeFile(t *testing.T, name string, data []byte) string {
	t.Helper()
	require.NoError(t, writeAtomically(name, Bytes(data), os.Rename))
	return name
}

func tempFile(t *testing.T, data []byte) Content {
	t.Helper()
	return File(writeFile(t, filepath.Join(t.TempDir(), "content"), data))
}

// requireSame does not print megabytes when it fails.
func requireSame(t *testing.T, want, got []byte) {
	t.Helper()
	require.Equal(t, len(want), len(got))
	require.Equal(t, sha256.Sum256(want), sha256.Sum256(got))
}

func requireObject(t *testing.T, s Store, name string, want []byte) {
	t.Helper()
	got, err := ReadAll(t.Context(), s, name)
	require.NoError(t, err)
	requireSame(t, want, got)
}

// requireFetched also checks that progress only rises, and ends at the total.
func requireFetched(t *testing.T, s Store, want map[string][]byte) string {
	t.Helper()
	var names []string
	var size int64
	for name, data := range want {
		names, size = append(names, name), size+int64(len(data))
	}
	var seen []int64
	var lastTotal int64
	dir, err := s.Fetch(t.Context(), names, t.TempDir(), func(done, total int64) {
		seen, lastTotal = append(seen, done), total
	})
	require.NoError(t, err)
	for name, data := range want {
		got, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		requireSame(t, data, got)
	}
	require.IsNonDecreasing(t, seen)
	require.Equal(t, []int64{size, size}, []int64{seen[len(seen)-1], lastTotal})
	return dir
}

func requireBadInput(t *testing.T, err error, message string) {
	t.Helper()
	require.ErrorContains(t, err, message)
	require.True(t, badinput.Is(err), "should be bad input: %v", err)
}

func requireTransient(t *testing.T, err error, message string) {
	t.Helper()
	require.ErrorContains(t, err, message)
	require.False(t, badinput.Is(err), "should be transient: %v", err)
	require.NotErrorIs(t, err, ErrNotExist)
}

// filesIn lists hidden files too.
func filesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}
