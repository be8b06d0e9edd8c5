package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"quantmark.io/quantmark/trainer/badinput"
)

const (
	// tries outlast an outage of about three minutes, which covers the kubelet's delay in refreshing a mounted Secret.
	tries = 18
	// firstTries take a few seconds. A server that has never answered is more likely misnamed than down.
	firstTries = 6
	// stallTimeout ends a connection that moves no byte in either direction.
	stallTimeout = 2 * time.Minute
	// streams is how many files move at once, and how many parts of each. One connection to S3 carries about 80 MB/s.
	streams = 8
)

// backoff is the longest pause between two tries.
type backoff time.Duration

func newBackoff(opts Options) backoff { return backoff(cmp.Or(opts.MaxBackoff, 20*time.Second)) }

// after returns the pause that follows so many failures. It doubles each time, with jitter.
func (b backoff) after(failures int) time.Duration {
	half := min(time.Duration(b), 125*time.Millisecond<<min(failures, 16)) / 2
	return half + rand.N(half+1)
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(pause):
		return nil
	}
}

// transportSettings returns a function that fits a transport for long transfers and has it trust caFile, if given.
func transportSettings(caFile string) (func(*http.Transport), error) {
	roots, err := trustedRoots(caFile)
	if err != nil {
		return nil, err
	}
	return func(t *http.Transport) {
		t.Proxy = http.ProxyFromEnvironment
		t.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
		t.MaxIdleConnsPerHost = 4 * streams
		t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: 15 * time.Second}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, stallTimeout}, nil
		}
	}, nil
}

// trustedRoots returns nil, which stands for the system's roots, when there is no caFile.
func trustedRoots(caFile string) (*x509.CertPool, error) {
	if caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, badinput.Errorf("cannot read the CA bundle: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, err
	}
	if !roots.AppendCertsFromPEM(pem) {
		return nil, badinput.Errorf("the CA bundle %s holds no PEM certificate; it needs a BEGIN CERTIFICATE block", caFile)
	}
	return roots, nil
}

// watchedConn fails once it has been silent for too long. A limit on the whole request would fail large transfers.
type watchedConn struct {
	net.Conn
	silence time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // if this fails, so does the read
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}

// parseEndpoint does not quote a faulty URL, which could hold a password.
func parseEndpoint(service, endpoint string) (*url.URL, error) {
	u, err := url.Parse(strings.TrimRight(endpoint, "/"))
	if err != nil || u.Host == "" || u.RawQuery != "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, badinput.Errorf("the %s endpoint is not a URL of the form https://host[:port]", service)
	}
	return u, nil
}

// handshakeFix says how to cure a failure to set up TLS, and returns "" for any other error.
func handshakeFix(err error) string {
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "check the endpoint, and supply the CA bundle of a server with a private certificate"
	case errors.Is(err, http.ErrSchemeMismatch):
		return "start the endpoint with http://"
	}
	return ""
}

func unreachable(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// transientStatus reports whether the same request may fare better later.
func transientStatus(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented ||
		status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}
