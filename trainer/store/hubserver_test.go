package store

import (
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"quantmark.io/quantmark/test/s3server"
)

const (
	firstCommit  = "1111111111111111111111111111111111111111"
	secondCommit = "2222222222222222222222222222222222222222"
	goodToken    = "hf_hunter2"
)

var modelFiles = map[string][]byte{
	"config.json":       []byte("hello\n"),
	"empty":             {},
	"docs/read me #1":   []byte("odd name"),
	"model.safetensors": noise(300_000),
	"twin.safetensors":  noise(300_000), // shares its blob
}

// A fakeHub serves org/model and org/gated with the routes, fields and error headers that huggingface_hub expects.
type fakeHub struct {
	*httptest.Server
	mu       sync.Mutex
	main     string
	requests int
	fault    s3server.Fault
}

func newFakeHub(t *testing.T) *fakeHub {
	t.Helper()
	h := &fakeHub{main: firstCommit}
	cdn := httptest.NewServer(h.faulty(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"), "the token must stay with the hub")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(modelFiles[r.URL.Path[1:]]))
	}))
	routes := http.NewServeMux()
	routes.HandleFunc("/api/models/org/{model}/revision/{revision}", h.found(func(w http.ResponseWriter, _ *http.Request) {
		h.mu.Lock()
		defer h.mu.Unlock()
		_, _ = fmt.Fprintf(w, `{"id": "org/model", "sha": %q}`, h.main)
	}))
	routes.HandleFunc("/api/models/org/{model}/tree/{revision}", h.found(serveTree))
	routes.HandleFunc("/org/{model}/resolve/{revision}/{name...}", h.found(func(w http.ResponseWriter, r *http.Request) {
		assert.Regexp(t, commitPattern, r.PathValue("revision"))
		switch name := r.PathValue("name"); {
		case locked(r):
			hubError(w, http.StatusUnauthorized, "GatedRepo", "Access to model org/gated is restricted.")
		case isLarge(name):
			http.Redirect(w, r, cdn.URL+"/"+name+"?Signature=hunter2", http.StatusFound)
		default:
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(modelFiles[name]))
		}
	}))
	h.Server = httptest.NewServer(h.faulty(routes.ServeHTTP))
	t.Cleanup(h.Close)
	t.Cleanup(cdn.Close)
	return h
}

func (h *fakeHub) options(t *testing.T) Options {
	return Options{Hub: HubOptions{Endpoint: h.URL, CacheDir: t.TempDir()}, MaxBackoff: time.Millisecond}
}

func (h *fakeHub) inject(fault s3server.Fault) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.fault = fault
}

func (h *fakeHub) push(commit string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.main = commit
}

// count returns the number of requests since it was last called.
func (h *fakeHub) count() (requests int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	requests, h.requests = h.requests, 0
	return requests
}

func (h *fakeHub) faulty(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		h.mu.Lock()
		fault := h.fault
		h.requests++
		h.mu.Unlock()
		if fault == nil {
			next(w, r)
			return
		}
		fault(w, r, next)
	}
}

func (*fakeHub) found(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		token, known := r.Header.Get("Authorization"), slices.Contains([]string{"model", "gated"}, r.PathValue("model"))
		switch {
		case token != "" && token != "Bearer "+goodToken:
			hubError(w, http.StatusUnauthorized, "", "Invalid credentials in Authorization header")
		case !known && token == "":
			hubError(w, http.StatusUnauthorized, "", "Invalid username or password.")
		case !known:
			hubError(w, http.StatusNotFound, "RepoNotFound", "Repository not found")
		case !slices.Contains([]string{"main", "refs/pr/1", firstCommit, secondCommit}, r.PathValue("revision")):
			hubError(w, http.StatusNotFound, "RevisionNotFound", "Invalid rev id")
		default:
			next(w, r)
		}
	}
}

// serveTree gives one file a page.
func serveTree(w http.ResponseWriter, r *http.Request) {
	names := slices.Sorted(maps.Keys(modelFiles))
	page, _ := strconv.Atoi(r.FormValue("cursor"))
	if page+1 < len(names) {
		w.Header().Set("Link", fmt.Sprintf(`<http://%s%s?recursive=true&cursor=%d>; rel="next"`, r.Host, r.URL.Path, page+1))
	}
	name, data := names[page], modelFiles[names[page]]
	blobID := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(data), data))
	entry := map[string]any{"type": "file", "path": name, "size": len(data), "oid": fmt.Sprintf("%x", blobID)}
	if isLarge(name) {
		digest := fmt.Sprintf("%x", sha256.Sum256(data))
		if locked(r) {
			digest = strings.Repeat("*", 64)
		}
		entry["oid"] = strings.Repeat("a", 40) // of the pointer file
		entry["lfs"] = map[string]any{"oid": digest, "size": len(data), "pointerSize": 134}
	}
	_ = json.NewEncoder(w).Encode([]any{map[string]any{"type": "directory", "path": "docs"}, entry})
}

func isLarge(name string) bool { return strings.HasSuffix(name, ".safetensors") }

func locked(r *http.Request) bool {
	return r.PathValue("model") == "gated" && r.Header.Get("Authorization") == ""
}

func hubError(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("X-Error-Code", code)
	w.Header().Set("X-Error-Message", message)
	w.WriteHeader(status)
}
