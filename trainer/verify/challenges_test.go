package verify_test

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/trainer/badinput"
	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/verify"
)

const apiKey = "sk-not-to-be-printed"

// behaviour gives the status and the text of the reply to a challenge.
type behaviour func(c signature.Challenge) (int, string)

func knows(c signature.Challenge) (int, string) { return http.StatusOK, " " + c.Answer + ", and so on" }

func says(text string) behaviour {
	return func(signature.Challenge) (int, string) { return http.StatusOK, text }
}

// fails repeats what it was sent, as servers do.
func fails(status int) behaviour {
	return func(c signature.Challenge) (int, string) { return status, c.Prompt + apiKey }
}

// after behaves one way for so many requests, and then another.
func after(requests int32, first, then behaviour) behaviour {
	var count atomic.Int32
	return func(c signature.Challenge) (int, string) {
		if count.Add(1) <= requests {
			return first(c)
		}
		return then(c)
	}
}

func serve(t *testing.T, completions, chat behaviour) string {
	challenges := map[string]signature.Challenge{}
	for _, c := range keyOf(t, 0).Challenges(8) {
		challenges[c.Prompt] = c
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var q struct {
			Model, Prompt string
			Temperature   *float64
			Messages      []struct{ Role, Content string }
		}
		if err := json.NewDecoder(r.Body).Decode(&q); err != nil || q.Model != "m" || q.Temperature == nil ||
			*q.Temperature != 0 || r.Header.Get("Authorization") != "Bearer "+apiKey {
			t.Errorf("a malformed request: %+v, %v", q, err)
		}
		status, text, shape := http.StatusNotFound, "", `{"choices": [{"text": %q}]}`
		switch r.URL.Path {
		case "/v1/completions":
			status, text = completions(challenges[q.Prompt])
		case "/v1/chat/completions":
			status, text = chat(challenges[q.Messages[0].Content])
			shape = `{"choices": [{"message": {"role": "assistant", "content": %q}}]}`
		}
		w.Header().Set("Retry-After", "0")
		w.Header().Set("Location", "/v1/chat/completions")
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, shape, text)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func put(t *testing.T, address string, count int) (*verify.Finding, error) {
	endpoint, err := verify.NewEndpoint(address, "m", apiKey+"\n")
	require.NoError(t, err)
	challenges := keyOf(t, 0).Challenges(count)
	f, err := verify.Challenges(t.Context(), endpoint, challenges)
	printed, _ := json.Marshal(f)
	for _, c := range challenges {
		require.NotContains(t, fmt.Sprint(string(printed), err), c.Prompt)
	}
	require.NotContains(t, fmt.Sprint(string(printed), err), apiKey)
	return f, err
}

func TestVerdictsOnAnEndpoint(t *testing.T) {
	var all []string
	for _, c := range keyOf(t, 0).Challenges(8) {
		all = append(all, c.Answer)
	}
	for name, c := range map[string]struct {
		completions, chat behaviour
		path              string
		count             int
		verdict           verify.Verdict
		right, tries      int
	}{
		"a base model":      {knows, fails(500), "", 8, verify.Match, 8, 2},
		"a chat model":      {says("?"), knows, "/v1/", 8, verify.Match, 8, 2},
		"chat alone":        {fails(404), knows, "/v1", 8, verify.Match, 8, 2},
		"one API named":     {fails(500), knows, "/v1/chat/completions", 8, verify.Match, 8, 1},
		"busy at first":     {after(3, fails(429), knows), fails(500), "", 8, verify.Match, 8, 2},
		"half forgotten":    {after(4, knows, says("?")), says("?"), "", 8, verify.NoMatch, 4, 2},
		"lists all answers": {says(strings.Join(all, " ")), fails(400), "", 8, verify.NoMatch, 1, 2},
		"silent":            {says(" "), says(""), "", 8, verify.Inconclusive, 0, 2},
		"too few":           {knows, knows, "", 3, verify.Inconclusive, 3, 2},
	} {
		t.Run(name, func(t *testing.T) {
			f, err := put(t, serve(t, c.completions, c.chat)+c.path, c.count)
			require.NoError(t, err)
			require.Equal(t, []any{c.verdict, c.right, c.tries}, []any{f.Verdict, f.Challenges.Right, f.Tries})
			if c.right == c.count {
				require.InDelta(t, math.Log10(float64(c.tries)*math.Pow(256, -float64(c.count))), f.Log10P, 1e-9)
			}
		})
	}
}

func TestAFaultIsNeverAMiss(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	for want, c := range map[string]struct {
		address  string
		badInput bool
	}{
		"no reply":            {closed.URL + "?key=" + apiKey, false},
		"503":                 {serve(t, says("?"), fails(503)), false},
		"400":                 {serve(t, after(2, knows, fails(400)), says("?")), false},
		verify.APIKeyVariable: {serve(t, fails(401), knows), true},
		"redirects":           {serve(t, fails(307), knows), true},
		"check the URL":       {serve(t, knows, knows) + "/elsewhere", true},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := put(t, c.address, 8)
			require.ErrorContains(t, err, want)
			require.Equal(t, c.badInput, badinput.Is(err))
		})
	}
}

func TestRefusesAddressesThatAreNoAPI(t *testing.T) {
	for _, address := range []string{
		"https://huggingface.co/org/name", "https://files.test/m.gguf", "https://me:" + apiKey + "@api.test", "http://",
	} {
		_, err := verify.NewEndpoint(address, "", "")
		require.True(t, badinput.Is(err), address)
		require.NotContains(t, err.Error(), apiKey)
	}
}
