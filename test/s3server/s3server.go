// Package s3server runs a real S3 server, SeaweedFS, on the loopback interface for tests and benchmarks.
package s3server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"

	"quantmark.io/quantmark/test/loopback"
)

// The server's region and its two accounts. The reader may list and get, and nothing else.
const (
	Region          = "us-east-1"
	AccessKey       = "test-admin-key"
	SecretKey       = "test-admin-secret"
	ReaderAccessKey = "test-reader-key"
	ReaderSecretKey = "test-reader-secret"
)

const accounts = `{"identities": [
	{"name": "admin", "actions": ["Admin", "Read", "Write", "List"],
	 "credentials": [{"accessKey": "` + AccessKey + `", "secretKey": "` + SecretKey + `"}]},
	{"name": "reader", "actions": ["Read", "List"],
	 "credentials": [{"accessKey": "` + ReaderAccessKey + `", "secretKey": "` + ReaderSecretKey + `"}]}]}`

// leash runs a command until standard input closes, so that the server ends even if its test is killed.
const leash = `exec 3<&0; "$@" & server=$!; (read -r _ <&3; kill -9 $server) & watcher=$!; wait $server; kill $watcher`

// A Server is a running S3 server.
type Server struct {
	// URL is the endpoint. Buckets are addressed by path.
	URL string
	// Client has the admin's credentials.
	Client *s3.Client

	dir   string
	ports map[string]string // by flag
	stdin io.Closer
	ended chan struct{}
}

// Start runs a server until the test ends. Starting takes 15 seconds, so tests of one package do well to share one
// from [Launch], and take a bucket each.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := Launch()
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

// Launch runs a server until Close, and returns once it takes writes. It holds s3://ready/ready, which says "ready".
func Launch() (*Server, error) {
	weed, err := exec.LookPath("weed")
	if err != nil {
		return nil, errors.New("the S3 server, weed, is not on PATH: `make test-servers` installs it in .cache/bin")
	}
	for range 3 { // another process may take a port before the server does
		s := &Server{ended: make(chan struct{})}
		if err = s.launch(weed); err == nil {
			return s, nil
		}
		s.Close()
	}
	return nil, fmt.Errorf("starting the S3 server: %w", err)
}

func (s *Server) launch(weed string) (err error) {
	if s.dir, err = os.MkdirTemp("", "s3server"); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dir, "accounts.json"), []byte(accounts), 0o600); err != nil {
		return err
	}
	s.ports, err = freePorts("s3.port", "s3.port.grpc", "master.port", "master.port.grpc",
		"volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc")
	if err != nil {
		return err
	}
	cmd := exec.Command("sh", "-c", leash, "sh", weed, "-logtostderr", "server", "-dir=.", "-ip=127.0.0.1",
		"-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=1024",
		"-volume.max=1000", "-volume.minFreeSpace=0", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=accounts.json", "-s3.port.iceberg=0", "-s3.localSocket=s3.sock")
	for flag, port := range s.ports {
		cmd.Args = append(cmd.Args, "-"+flag+"="+port)
	}
	var log strings.Builder
	cmd.Dir, cmd.Stderr = s.dir, &log
	cmd.Env = []string{"HOME=" + s.dir, "WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait() // it only ever ends by failing or being killed
		close(s.ended)
	}()
	s.stdin, s.URL = stdin, "http://127.0.0.1:"+s.ports["s3.port"]
	s.Client = s3.New(s3.Options{
		BaseEndpoint: &s.URL, Region: Region, UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider(AccessKey, SecretKey, ""),
	})
	if err := s.awaitReady(); err != nil {
		s.Close()
		return fmt.Errorf("%w\n%s", err, log.String())
	}
	return nil
}

func freePorts(flags ...string) (map[string]string, error) {
	ports := map[string]string{}
	free, err := loopback.Free(len(flags))
	for i, address := range free {
		ports[flags[i]] = strconv.Itoa(address.Port)
	}
	return ports, err
}

// awaitReady waits for two writes, because SeaweedFS 4.18 holds up the second until it is 15 seconds old.
func (s *Server) awaitReady() error {
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	defer cancel()
	once := func(o *s3.Options) { o.Retryer = aws.NopRetryer{} }
	bucket := aws.String("ready")
	for written := 0; ; {
		_, _ = s.Client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: bucket}, once) // the write shows a failure
		_, err := s.Client.PutObject(ctx,
			&s3.PutObjectInput{Bucket: bucket, Key: bucket, Body: strings.NewReader("ready")}, once)
		if err == nil {
			if written++; written == 2 {
				return nil
			}
		}
		select {
		case <-s.ended:
			return errors.New("it ended")
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

// Close stops the server and deletes its data.
func (s *Server) Close() {
	if s.stdin != nil {
		_ = s.stdin.Close()
		<-s.ended
	}
	_ = os.RemoveAll(s.dir)
	for flag, port := range s.ports {
		if part, ok := strings.CutSuffix(flag, ".port.grpc"); ok { // no flag moves these sockets
			_ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + port + ".sock")
		}
	}
}

// NewBucket creates an empty bucket and returns its name.
func (s *Server) NewBucket(t testing.TB) string {
	t.Helper()
	name := "test-" + strings.ToLower(rand.Text()[:12])
	_, err := s.Client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: &name})
	require.NoError(t, err)
	return name
}

// Env returns the variables that point the AWS SDK of another process at this server, and at nothing else.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=",
		"AWS_PROFILE=", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}

// Setenv sets Env in this process until the test ends.
func (s *Server) Setenv(t testing.TB) {
	t.Helper()
	for _, entry := range s.Env() {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}
