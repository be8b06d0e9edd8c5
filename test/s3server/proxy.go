package s3server

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"testing"
)

// A Fault handles a request in the server's place, and may pass it on to the server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Proxy returns an unstarted proxy that sends every request through fault. Call its Start or StartTLS, and use its URL
// as the endpoint. It closes when the test ends.
func (s *Server) Proxy(t testing.TB, fault Fault) *httptest.Server {
	quiet := log.New(io.Discard, "", 0) // broken connections are the point
	server := &httputil.ReverseProxy{
		// The Host header stays the proxy's, since the client signed it.
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(s.URL, "://") },
		Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true},
		ErrorLog:  quiet,
	}
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fault(w, r, server)
	}))
	proxy.Config.ErrorLog = quiet
	t.Cleanup(proxy.Close)
	return proxy
}
