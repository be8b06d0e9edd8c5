package verify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/hashicorp/go-retryablehttp"

	"quantmark.io/quantmark/trainer/badinput"
)

// API is one of the two ways to prompt an OpenAI-compatible server, by its path.
type API string

// The APIs, in the order in which they are tried.
const (
	Completions API = "completions"
	Chat        API = "chat/completions"
)

// APIKeyVariable is not OPENAI_API_KEY, which would hand a key for another service to the suspect.
const APIKeyVariable = "QUANTMARK_API_KEY"

const (
	replyTokens  = 16
	longestReply = 1 << 20
	retries      = 5
	// A request may have to wait while the server loads its model.
	requestTimeout = 2 * time.Minute
	longestPause   = time.Minute
)

var errNotOffered = errors.New("the server refuses such requests")

// Endpoint is a suspect behind an OpenAI-compatible API. Its errors quote nothing that the server sent, which may
// repeat a challenge or the API key.
type Endpoint struct {
	base          *url.URL
	apis          []API
	model, apiKey string
	client        *retryablehttp.Client
}

// IsEndpoint reports whether a suspect's address is for NewEndpoint.
func IsEndpoint(address string) bool {
	scheme, _, found := strings.Cut(strings.ToLower(address), "://")
	return found && (scheme == "http" || scheme == "https")
}

// NewEndpoint takes a base URL, to try both APIs, or the URL of one of them. model and apiKey may be empty.
func NewEndpoint(address, model, apiKey string) (*Endpoint, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.User != nil {
		return nil, badinput.Errorf("an endpoint has the form https://host[:port]/v1, with its key in %s", APIKeyVariable)
	}
	if slices.Contains([]string{"huggingface.co", "hf.co"}, strings.ToLower(base.Hostname())) ||
		slices.Contains([]string{".gguf", ".safetensors"}, path.Ext(base.Path)) {
		return nil, badinput.Errorf("an http(s) suspect must be an API; for weights give hf://org/name or download them")
	}
	e := &Endpoint{base: base, apis: []API{Completions, Chat}, model: model, apiKey: strings.TrimSpace(apiKey)}
	if strings.ContainsFunc(e.apiKey, unicode.IsControl) {
		return nil, badinput.Errorf("%s must be one line of text", APIKeyVariable)
	}
	base.Path = cmp.Or(strings.TrimRight(base.Path, "/"), "/v1")
	for _, api := range []API{Chat, Completions} {
		if rest, named := strings.CutSuffix(base.Path, "/"+string(api)); named {
			base.Path, e.apis = rest, []API{api}
		}
	}

	e.client = retryablehttp.NewClient()
	e.client.Logger, e.client.ErrorHandler = nil, retryablehttp.PassthroughErrorHandler
	e.client.RetryMax, e.client.RetryWaitMin = retries, 250*time.Millisecond
	e.client.Backoff = func(least, most time.Duration, attempt int, response *http.Response) time.Duration {
		return min(retryablehttp.DefaultBackoff(least, most, attempt, response), longestPause) // whatever Retry-After says
	}
	e.client.HTTPClient.Timeout = requestTimeout
	// Challenges go only where the user sent them.
	e.client.HTTPClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return e, nil
}

// reply continues a prompt greedily.
func (e *Endpoint) reply(ctx context.Context, api API, prompt string) (string, error) {
	target := e.base.JoinPath(string(api))
	text, err := e.post(ctx, target, e.question(api, prompt))
	if err != nil {
		target.RawQuery = "" // it may hold a key
		return "", fmt.Errorf("%s: %w", target, err)
	}
	return text, nil
}

func (e *Endpoint) question(api API, prompt string) []byte {
	fields := map[string]any{"temperature": 0, "max_tokens": replyTokens}
	if api == Chat {
		fields["messages"] = []map[string]string{{"role": "user", "content": prompt}}
	} else {
		fields["prompt"] = prompt
	}
	if e.model != "" {
		fields["model"] = e.model
	}
	body, _ := json.Marshal(fields) // strings and numbers always encode
	return body
}

func (e *Endpoint) post(ctx context.Context, target *url.URL, body []byte) (string, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodPost, target.String(), bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	if e.apiKey != "" {
		request.Header.Set("Authorization", "Bearer "+e.apiKey)
	}
	response, err := e.client.Do(request)
	if failure, wrapped := errors.AsType[*url.Error](err); wrapped {
		err = failure.Err
	}
	if err != nil {
		return "", fmt.Errorf("no reply, so nothing was decided: %w", err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := statusError(response.StatusCode); err != nil {
		return "", err
	}
	content, err := io.ReadAll(io.LimitReader(response.Body, longestReply))
	if err != nil {
		return "", fmt.Errorf("the reply broke off, so nothing was decided: %w", err)
	}
	var reply struct {
		Choices []struct {
			Text    string
			Message struct{ Content string }
		}
	}
	if json.Unmarshal(content, &reply) != nil || len(reply.Choices) == 0 {
		return "", fmt.Errorf("%w (its reply is no completion)", errNotOffered)
	}
	return cmp.Or(reply.Choices[0].Text, reply.Choices[0].Message.Content), nil
}

func statusError(code int) error {
	status := fmt.Sprint(code, " ", http.StatusText(code))
	switch {
	case code == http.StatusOK:
		return nil
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		return badinput.Errorf("%s: put the server's API key in %s", status, APIKeyVariable)
	case code >= http.StatusMultipleChoices && code < http.StatusBadRequest:
		return badinput.Errorf("%s: redirects are not followed, so give the final URL", status)
	case code == http.StatusTooManyRequests, code == http.StatusRequestTimeout,
		code >= http.StatusInternalServerError && code != http.StatusNotImplemented:
		return fmt.Errorf("%s, so nothing was decided", status)
	default:
		return fmt.Errorf("%w (%s)", errNotOffered, status)
	}
}
