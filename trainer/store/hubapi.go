package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"quantmark.io/quantmark/trainer/badinput"
)

const (
	// rateLimitWindow is the longest that the hub makes a client wait.
	rateLimitWindow = 5 * time.Minute
	// maxAnswer bounds a JSON answer. A full page of 1,000 files takes about 300 kB.
	maxAnswer = 32 << 20
)

var (
	nextPagePattern  = regexp.MustCompile(`<[^>?]*\?([^>]*)>\s*;\s*rel="next"`)
	rateLimitPattern = regexp.MustCompile(`\br=0\s*;\s*t=(\d+)`)
)

// hubAPI asks the hub, or a mirror of it, about one model.
type hubAPI struct {
	endpoint    *url.URL
	repo, token string
	client      *http.Client
	backoff     backoff
	answered    atomic.Bool
}

func newHubAPI(repo string, opts Options) (*hubAPI, error) {
	endpoint, err := parseEndpoint("hub", cmp.Or(opts.Hub.Endpoint, os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil {
		return nil, err
	}
	token, err := hubToken(opts.Hub.Token)
	if err != nil {
		return nil, err
	}
	settings, err := transportSettings(opts.Hub.CAFile)
	if err != nil {
		return nil, err
	}
	// Files come as they are stored, so that a resumed download counts the same bytes as the server.
	transport := &http.Transport{DisableCompression: true, IdleConnTimeout: time.Minute}
	settings(transport)
	client := &http.Client{Transport: transport, CheckRedirect: keepTokenAtHome}
	return &hubAPI{endpoint: endpoint, repo: repo, token: token, client: client, backoff: newBackoff(opts)}, nil
}

// keepTokenAtHome follows a redirect to a CDN without the token. Go alone would send it to any subdomain or port.
func keepTokenAtHome(next *http.Request, via []*http.Request) error {
	if first := via[0].URL; next.URL.Host != first.Host || next.URL.Scheme != first.Scheme {
		next.Header.Del("Authorization")
	}
	if len(via) >= 10 {
		return errors.New("too many redirects")
	}
	return nil
}

func (a *hubAPI) commit(ctx context.Context, revision string) (string, error) {
	var info struct {
		SHA string `json:"sha"`
	}
	if _, err := a.getJSON(ctx, revision, "revision/"+url.PathEscape(revision), &info); err != nil {
		return "", err
	}
	if !commitPattern.MatchString(info.SHA) {
		return "", a.notAHub()
	}
	return info.SHA, nil
}

func (a *hubAPI) tree(ctx context.Context, commit string) (map[string]hubFile, error) {
	files := map[string]hubFile{}
	for query := "recursive=true&expand=false"; ; {
		var page []struct {
			Type, Path, OID, XetHash string
			Size                     int64
			LFS                      struct {
				OID  string
				Size int64
			}
		}
		header, err := a.getJSON(ctx, commit, "tree/"+commit+"?"+query, &page)
		if err != nil {
			return nil, err
		}
		for _, entry := range page {
			if entry.Type == "file" {
				files[entry.Path] = hubFile{entry.Size, entry.OID, entry.LFS.OID, entry.LFS.Size, entry.XetHash}
			}
		}
		// Only the link's query is used: a mirror may pass on a link to the hub itself.
		next := nextPagePattern.FindStringSubmatch(header.Get("Link"))
		if next == nil || next[1] == query {
			return files, nil
		}
		query = next[1]
	}
}

func (a *hubAPI) getJSON(ctx context.Context, revision, path string, into any) (header http.Header, err error) {
	err = a.get(ctx, revision, "/api/models/"+a.repo+"/"+path, 0, func(resp *http.Response) error {
		data, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
		if err := errors.Join(err, resp.Body.Close()); err != nil {
			return err
		}
		if header = resp.Header; json.Unmarshal(data, into) != nil {
			return a.notAHub()
		}
		return nil
	})
	return header, err
}

// file streams a file from an offset.
func (a *hubAPI) file(ctx context.Context, commit, name string, from int64) (body io.ReadCloser, err error) {
	path := (&url.URL{Path: "/" + a.repo + "/resolve/" + commit + "/" + name}).EscapedPath()
	err = a.get(ctx, commit+"/"+name, path, from, func(resp *http.Response) error {
		if resp.StatusCode != http.StatusPartialContent { // a mirror may ignore Range
			if _, err := io.CopyN(io.Discard, resp.Body, from); err != nil {
				return errors.Join(err, resp.Body.Close())
			}
		}
		body = resp.Body
		return nil
	})
	return body, err
}

// get tries a request until use, which owns the body, accepts a successful answer.
func (a *hubAPI) get(ctx context.Context, revision, path string, from int64, use func(*http.Response) error) error {
	for failures := 1; ; failures++ {
		pause := a.backoff.after(failures)
		resp, err := a.send(ctx, path, from)
		if err == nil && resp.StatusCode/100 == 2 {
			if err = use(resp); err == nil {
				return nil
			}
		} else if err == nil {
			err, pause = a.refusal(resp), max(pause, askedPause(resp.Header))
			_ = resp.Body.Close()
		}
		if badinput.Is(err) || failures >= tries || failures >= firstTries && !a.answered.Load() {
			return redact(fmt.Errorf("hf://%s@%s: %w", a.repo, revision, err), a.token)
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (a *hubAPI) send(ctx context.Context, path string, from int64) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.endpoint.String()+path, http.NoBody)
	if err != nil {
		return nil, a.notAHub()
	}
	req.Header.Set("User-Agent", "quantmark")
	if a.token != "" {
		req.Header.Set("Authorization", "Bearer "+a.token)
	}
	if from > 0 {
		req.Header.Set("Range", fmt.Sprintf("bytes=%d-", from))
	}
	resp, err := a.client.Do(req)
	if err == nil {
		a.answered.Store(true)
		return resp, nil
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // after a redirect, the URL is signed
	}
	if fix := handshakeFix(err); fix != "" {
		return nil, badinput.Errorf("%w; %s", err, fix)
	}
	return nil, fmt.Errorf("no answer from %s: %w; check the network, or set HF_HUB_OFFLINE=1 to use the cache",
		a.endpoint.Host, err)
}

// refusal reads a failed answer as huggingface_hub's hf_raise_for_status does.
func (a *hubAPI) refusal(resp *http.Response) error {
	code, message := resp.Header.Get("X-Error-Code"), resp.Header.Get("X-Error-Message")
	answer := a.endpoint.Host + " answered " + resp.Status
	if message != "" {
		answer += ": " + message
	}
	switch {
	case transientStatus(resp.StatusCode):
		return errors.New(answer)
	case code == "GatedRepo":
		return badinput.Errorf("the model is gated; ask for access on its page, and supply that account's hub token (%s)",
			answer)
	case code == "RevisionNotFound":
		return badinput.Errorf("the model has no such branch, tag or commit; check what follows the @ (%s)", answer)
	case strings.HasPrefix(message, "Invalid credentials"):
		return badinput.Errorf("the hub token is not valid; replace it (%s)", answer)
	}
	// The hub answers alike for a model that is missing and one that is private, and mirrors add no code.
	return badinput.Errorf("not found or not allowed; check the model's name and revision, "+
		"and supply a hub token if it is private (%s)", answer)
}

func (a *hubAPI) notAHub() error {
	return badinput.Errorf("%s does not answer as a Hugging Face hub does; check the hub endpoint", a.endpoint.Host)
}

// askedPause is how long a throttling server wants to be left alone.
func askedPause(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if match := rateLimitPattern.FindStringSubmatch(header.Get("RateLimit")); match != nil {
		value = match[1]
	}
	seconds, _ := strconv.Atoi(value)
	return min(time.Duration(seconds)*time.Second, rateLimitWindow)
}
