package store

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHubFillsTheStandardCache(t *testing.T) {
	fake := newFakeHub(t)
	opts := fake.options(t)
	s := open(t, "hf://org/model", opts)
	require.Equal(t, firstCommit, Revision(s))
	require.Equal(t, "hf://org/model@"+firstCommit, s.URI(""))
	found, err := s.List(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, []Object{
		{"config.json", 6}, {"docs/read me #1", 8}, {"empty", 0},
		{"model.safetensors", 300_000}, {"twin.safetensors", 300_000},
	}, found)

	model := filepath.Join(opts.Hub.CacheDir, "models--org--model")
	snapshot := requireFetched(t, s, modelFiles)
	require.Equal(t, filepath.Join(model, "snapshots", firstCommit), snapshot)
	target, err := os.Readlink(filepath.Join(snapshot, "config.json"))
	require.NoError(t, err)
	require.Equal(t, "../../blobs/ce013625030ba8dba906f756967f9e9ca394464a", target) // echo hello | git hash-object
	requireObject(t, open(t, model, Options{}), "refs/main", []byte(firstCommit))
	require.Len(t, filesIn(t, filepath.Join(model, "blobs")), 4)

	requireObject(t, s, "config.json", modelFiles["config.json"])
	_, err = s.Open(t.Context(), "missing")
	require.ErrorIs(t, err, ErrNotExist)
	requireBadInput(t, s.Probe(t.Context()), "read-only")
}

func TestAPartOfAHubFileComesFromTheCacheOrLeavesItAlone(t *testing.T) {
	const name = "model.safetensors"
	fake := newFakeHub(t)
	opts := fake.options(t)
	s := open(t, "hf://org/model", opts).(Remote)
	requirePart := func() {
		part, err := s.Part(t.Context(), name, 1000, 1200)
		require.NoError(t, err)
		got, err := io.ReadAll(part)
		require.NoError(t, errors.Join(err, part.Close()))
		require.Equal(t, modelFiles[name][1000:1200], got)
	}
	requirePart()
	require.NoDirExists(t, filepath.Join(opts.Hub.CacheDir, "models--org--model", "blobs"))
	requireFetched(t, s, modelFiles)
	fake.count()
	requirePart()
	require.Zero(t, fake.count())
}

func TestAWarmCacheCostsOneRequest(t *testing.T) {
	fake := newFakeHub(t)
	opts := fake.options(t)
	requireFetched(t, open(t, "hf://org/model", opts), modelFiles)
	fake.count()
	for revision, want := range map[string]int{"": 1, "@refs/pr/1": 1, "@" + firstCommit: 0} {
		requireFetched(t, open(t, "hf://org/model"+revision, opts), modelFiles)
		require.Equal(t, want, fake.count(), revision)
	}
}

func TestTheRevisionStaysPinned(t *testing.T) {
	fake := newFakeHub(t)
	opts := fake.options(t)
	before := open(t, "hf://org/model", opts)
	fake.push(secondCommit)
	require.Equal(t, firstCommit, filepath.Base(requireFetched(t, before, modelFiles)))

	after := open(t, "hf://org/model", opts)
	fake.count()
	require.Equal(t, secondCommit, filepath.Base(requireFetched(t, after, modelFiles)))
	require.Zero(t, fake.count(), "unchanged files are not downloaded again")
}

func TestHubEnvironment(t *testing.T) {
	fake, home := newFakeHub(t), t.TempDir()
	t.Setenv("HF_ENDPOINT", fake.URL+"/")
	t.Setenv("HF_TOKEN", goodToken+"\n")
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", "")
	for _, c := range []struct{ variable, value, cache string }{
		{"HF_HOME", "", ".cache/huggingface/hub"},
		{"XDG_CACHE_HOME", home + "/xdg", "xdg/huggingface/hub"},
		{"HF_HOME", "~/hf", "hf/hub"},
		{"HF_HUB_CACHE", home + "/cache", "cache"},
	} {
		t.Setenv(c.variable, c.value)
		snapshot := requireFetched(t, open(t, "hf://org/gated", Options{}), modelFiles)
		require.Equal(t, filepath.Join(home, c.cache, "models--org--gated/snapshots", firstCommit), snapshot)
	}

	t.Setenv("HF_TOKEN", "")
	t.Setenv("HF_TOKEN_PATH", "")
	writeFile(t, filepath.Join(home, "hf/token"), []byte(goodToken))
	requireFetched(t, open(t, "hf://org/gated", fake.options(t)), modelFiles)
}

func TestHubOffline(t *testing.T) {
	fake := newFakeHub(t)
	opts := fake.options(t)
	cached := map[string][]byte{"config.json": modelFiles["config.json"]}
	snapshot := requireFetched(t, open(t, "hf://org/model", opts), cached)
	fake.count()
	t.Setenv("HF_HUB_OFFLINE", "true")

	for _, uri := range []string{"hf://org/gated", "hf://org/model@v2", "hf://org/model@" + secondCommit} {
		_, err := Open(t.Context(), uri, opts)
		requireBadInput(t, err, "HF_HUB_OFFLINE is set")
	}
	s := open(t, "hf://org/model", opts)
	require.Equal(t, firstCommit, Revision(s))
	requireFetched(t, s, cached)

	require.NoError(t, os.Truncate(filepath.Join(snapshot, "config.json"), 2))
	_, err := open(t, "hf://org/model", opts).Open(t.Context(), "config.json")
	requireBadInput(t, err, "is damaged")

	require.NoError(t, os.RemoveAll(filepath.Join(snapshot, "../../trees"))) // as older clients leave a cache
	requireObject(t, open(t, "hf://org/model", opts), "config.json", []byte("he"))
	require.Zero(t, fake.count())
}

func TestHubRefusals(t *testing.T) {
	fake := newFakeHub(t)
	for _, c := range []struct{ uri, token, message string }{
		{"hf://org/missing", "", "check the model's name"},
		{"hf://org/missing", goodToken, "check the model's name"},
		{"hf://org/model@v9", "", "no such branch, tag or commit"},
		{"hf://org/model@" + strings.Repeat("f", 40), "", "no such branch, tag or commit"},
		{"hf://org/model", "hunter2-revoked", "token is not valid"},
		{"hf://org/model", "hunter2\nhunter2", "not one line"},
	} {
		opts := fake.options(t)
		opts.Hub.Token = c.token
		_, err := Open(t.Context(), c.uri, opts)
		requireBadInput(t, err, c.message)
		require.NotContains(t, err.Error(), "hunter2")
		require.LessOrEqual(t, fake.count(), 1, "a refusal is not retried")
	}

	fake.inject(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = fmt.Fprint(w, "<html>Log in") })
	_, err := Open(t.Context(), "hf://org/model", fake.options(t))
	requireBadInput(t, err, "check the hub endpoint")
}

func TestAGatedModel(t *testing.T) {
	opts := newFakeHub(t).options(t)
	for _, name := range []string{"config.json", "model.safetensors"} {
		_, err := open(t, "hf://org/gated", opts).Open(t.Context(), name)
		requireBadInput(t, err, "the model is gated")
	}
	opts.Hub.Token = goodToken
	requireFetched(t, open(t, "hf://org/gated", opts), modelFiles)
}

func TestHubFaultsLoseNothing(t *testing.T) {
	fake := newFakeHub(t)
	var tried tally
	fake.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch tried.try(r) {
		case 1:
			w.WriteHeader(http.StatusTooManyRequests)
		case 2:
			hangUp()
		case 3:
			w.WriteHeader(http.StatusBadGateway)
		case 4:
			next.ServeHTTP(&droppingWriter{w, 3}, r)
		case 5:
			r.Header.Del("Range") // as some mirrors do
			next.ServeHTTP(&droppingWriter{w, 10_000}, r)
		default:
			next.ServeHTTP(&droppingWriter{w, 10_000}, r)
		}
	})
	requireFetched(t, open(t, "hf://org/model", fake.options(t)), modelFiles)
}

func TestHubOutagesAreTransient(t *testing.T) {
	fake := newFakeHub(t)
	opts := fake.options(t)
	opts.Hub.Token = goodToken
	s := open(t, "hf://org/model", opts)
	fake.inject(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.FormValue("Signature") != "" {
			hangUp()
		}
		if !isLarge(r.URL.Path) {
			hubError(w, http.StatusServiceUnavailable, "", "while serving "+r.Header.Get("Authorization"))
			return
		}
		next.ServeHTTP(w, r)
	})
	for name, message := range map[string]string{"config.json": "503", "model.safetensors": "no answer"} {
		_, err := s.Open(t.Context(), name)
		requireTransient(t, err, message)
		require.NotContains(t, err.Error(), "hunter2")
	}
}

func TestADamagedDownloadNeverEntersTheCache(t *testing.T) {
	fake := newFakeHub(t)
	opts := fake.options(t)
	s := open(t, "hf://org/model", opts)
	fake.inject(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = w.Write(make([]byte, 300_000)) })
	for _, name := range []string{"config.json", "model.safetensors"} {
		_, err := s.Open(t.Context(), name)
		requireTransient(t, err, "arrived damaged")
	}
	require.Equal(t, []string{"refs/main", "trees/" + firstCommit + ".json"},
		filesIn(t, filepath.Join(opts.Hub.CacheDir, "models--org--model")))
}

func TestADamagedCacheIsRepaired(t *testing.T) {
	opts := newFakeHub(t).options(t)
	snapshot := requireFetched(t, open(t, "hf://org/model", opts), modelFiles)
	blob, err := filepath.EvalSymlinks(filepath.Join(snapshot, "model.safetensors"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(blob, 10))
	killed := writeFile(t, blob+".1234.incomplete", nil)
	writeFile(t, filepath.Join(snapshot, "../../trees", firstCommit+".json"), []byte("{"))

	requireFetched(t, open(t, "hf://org/model", opts), modelFiles)
	require.NoFileExists(t, killed)
}

func TestAMirrorWithAPrivateCA(t *testing.T) {
	fake := newFakeHub(t)
	mirror := httptest.NewUnstartedServer(http.StripPrefix("/remote/hf", fake.Config.Handler))
	mirror.Config.ErrorLog = log.New(io.Discard, "", 0)
	mirror.StartTLS()
	defer mirror.Close()
	opts := fake.options(t)
	opts.Hub.Endpoint = mirror.URL + "/remote/hf"
	_, err := Open(t.Context(), "hf://org/model", opts)
	requireBadInput(t, err, "supply the CA bundle")
	opts.Hub.CAFile = caFile(t, mirror)
	requireFetched(t, open(t, "hf://org/model", opts), modelFiles)
}

func TestAskedPause(t *testing.T) {
	for _, c := range []struct {
		header, value string
		want          time.Duration
	}{
		{"Retry-After", "7", 7 * time.Second},
		{"Retry-After", "86400", rateLimitWindow},
		{"Ratelimit", `"api";r=0;t=55`, 55 * time.Second},
		{"Ratelimit", `"api";r=10;t=55`, 0},
	} {
		assert.Equal(t, c.want, askedPause(http.Header{c.header: {c.value}}), c.value)
	}
}
