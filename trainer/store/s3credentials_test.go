package store

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/test/s3server"
)

// sessions stands in for the part of Amazon that knows temporary credentials. Only the current session gets through,
// signed anew for the real server. Each session ends in the middle of an upload, with its first part.
type sessions struct{ current atomic.Int32 }

func (s *sessions) token() string { return fmt.Sprint("session-token-", s.current.Load()) }

func (s *sessions) gate(t *testing.T, onExpired func()) string {
	t.Helper()
	proxy := server(t).Proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if isPart(r) {
			s.current.CompareAndSwap(0, 1)
		}
		if r.Header.Get("X-Amz-Security-Token") != s.token() {
			onExpired()
			refuse(w, r, http.StatusBadRequest, "ExpiredToken", "The provided token has expired.")
			return
		}
		r.Header.Del("X-Amz-Security-Token")
		signAsAdmin(t, r)
		next.ServeHTTP(w, r)
	})
	proxy.Start()
	return proxy.URL
}

func TestASessionInASecretIsRenewedInMidUpload(t *testing.T) {
	var session sessions
	var opts Options
	renew := func() {
		writeFile(t, filepath.Join(opts.S3.CredentialsDir, "AWS_SESSION_TOKEN"), []byte(session.token()))
	}
	opts = s3Options(t, session.gate(t, renew))
	renew()
	exercise(t, open(t, "s3://"+server(t).NewBucket(t), opts))
	require.EqualValues(t, 1, session.current.Load())
}

// webIdentity sets up the environment as EKS does for a pod, with sts as the token service.
func webIdentity(t *testing.T, sts http.HandlerFunc) {
	t.Helper()
	service := httptest.NewServer(sts)
	t.Cleanup(service.Close)
	t.Setenv("AWS_ENDPOINT_URL_STS", service.URL)
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/trainer")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", writeFile(t, filepath.Join(t.TempDir(), "token"), []byte("projected-jwt")))
}

func TestWebIdentityNeedsNoSecret(t *testing.T) {
	var session sessions
	var exchanges atomic.Int32
	webIdentity(t, func(w http.ResponseWriter, r *http.Request) {
		exchanges.Add(1)
		assert.Equal(t, "AssumeRoleWithWebIdentity", r.FormValue("Action"))
		assert.Equal(t, "projected-jwt", r.FormValue("WebIdentityToken"))
		_, _ = fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>ASIA%d</AccessKeyId><SecretAccessKey>temporary</SecretAccessKey>
			<SessionToken>%s</SessionToken><Expiration>%s</Expiration>
			</Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
			session.current.Load(), session.token(), time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
	})
	opts := Options{S3: S3Options{Endpoint: session.gate(t, func() {})}, MaxBackoff: time.Millisecond}
	s := open(t, "s3://"+server(t).NewBucket(t), opts)
	require.NoError(t, s.Put(t.Context(), "small", text("x"))) // the session lasts until the first part of an upload
	require.NoError(t, s.Delete(t.Context(), "small"))
	require.EqualValues(t, 1, exchanges.Load(), "a session is reused while it lasts")
	exercise(t, s)
	require.Greater(t, exchanges.Load(), int32(1))
}

func TestWebIdentityRefused(t *testing.T) {
	webIdentity(t, func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code></Error></ErrorResponse>")
	})
	_, err := Open(t.Context(), "s3://ready/a", Options{S3: S3Options{Endpoint: server(t).URL}})
	requireBadInput(t, err, "trust policy")
}

func TestAKeyWithdrawnBeforeItsSuccessorArrives(t *testing.T) {
	var opts Options
	var refusals atomic.Int32
	var withdrawn atomic.Bool
	proxy := server(t).Proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !withdrawn.Load() || !strings.Contains(r.Header.Get("Authorization"), s3server.ReaderAccessKey) {
			next.ServeHTTP(w, r)
			return
		}
		if refusals.Add(1) == firstTries+2 {
			writeCredentials(t, opts.S3.CredentialsDir, s3server.AccessKey, s3server.SecretKey)
		}
		refuse(w, r, http.StatusForbidden, "InvalidAccessKeyId", "")
	})
	proxy.Start()
	opts = s3Options(t, proxy.URL)
	writeCredentials(t, opts.S3.CredentialsDir, s3server.ReaderAccessKey, s3server.ReaderSecretKey)
	s := open(t, "s3://"+server(t).NewBucket(t), opts)
	withdrawn.Store(true)
	require.NoError(t, s.Put(t.Context(), "a", text("x")))

	writeCredentials(t, opts.S3.CredentialsDir, "never-replaced", "secret")
	requireTransient(t, s.Put(t.Context(), "a", text("x")), "need renewing")
	require.NoError(t, os.RemoveAll(opts.S3.CredentialsDir))
	requireTransient(t, s.Put(t.Context(), "a", text("x")), "need renewing")
}

func TestCredentialsAsPeopleSaveThem(t *testing.T) {
	opts := s3Options(t, server(t).URL)
	writeCredentials(t, opts.S3.CredentialsDir, "\ufeff"+s3server.AccessKey+"\r\n", s3server.SecretKey+"\n")
	require.NoError(t, open(t, "s3://"+server(t).NewBucket(t), opts).Probe(t.Context()))
}

func TestCredentialsFromTheEnvironment(t *testing.T) {
	server(t).Setenv(t)
	require.NoError(t, open(t, "s3://"+server(t).NewBucket(t), Options{}).Probe(t.Context()))
}

func TestFaultyCredentials(t *testing.T) {
	for _, c := range []struct{ accessKey, secretKey, message string }{
		{"hunter2-key", "hunter2", "does not know these credentials"},
		{s3server.AccessKey, "hunter2", "does not know these credentials"},
		{s3server.AccessKey, "", "no AWS_SECRET_ACCESS_KEY"},
		{"hunter2\nhunter2", "hunter2", "not one line"},
	} {
		opts := s3Options(t, server(t).URL)
		writeCredentials(t, opts.S3.CredentialsDir, c.accessKey, c.secretKey)
		_, err := Open(t.Context(), "s3://ready/a", opts)
		requireBadInput(t, err, c.message)
		require.NotContains(t, err.Error(), "hunter2")
	}
	_, err := Open(t.Context(), "s3://ready/a", Options{S3: S3Options{Endpoint: server(t).URL}})
	requireBadInput(t, err, "found no S3 credentials")
}

func TestEchoedCredentialsAreRedacted(t *testing.T) {
	proxy := server(t).Proxy(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		refuse(w, r, http.StatusBadRequest, "AuthorizationHeaderMalformed",
			r.Header.Get("Authorization")+r.Header.Get("X-Amz-Security-Token"))
	})
	proxy.Start()
	opts := s3Options(t, proxy.URL)
	writeFile(t, filepath.Join(opts.S3.CredentialsDir, "AWS_SESSION_TOKEN"), []byte("hunter2"))
	_, err := Open(t.Context(), "s3://ready", opts)
	requireBadInput(t, err, "Credential=[redacted]")
	require.NotContains(t, err.Error(), s3server.AccessKey)
	require.NotContains(t, err.Error(), "hunter2")
}
