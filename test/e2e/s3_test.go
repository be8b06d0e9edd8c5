//go:build e2e

package e2e_test

import (
	"bufio"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"quantmark.io/quantmark/test/manual"
	"quantmark.io/quantmark/trainer/store"
)

const (
	region = "us-east-1"

	// The admin prepares the buckets. The trainer has only the manual's policy, and the reader only lists and gets.
	adminKey, trainerKey, readerKey = "e2e-admin", "e2e-trainer", "e2e-reader"
	secretKey                       = "e2e-secret-that-must-not-leak"
)

func (c *Cluster) startS3() {
	policy := manual.Blocks(c.T(), repository+"/docs/operating.md", "S3 permissions", "json")[0]
	// Amazon counts the calls of a multipart upload as PutObject. SeaweedFS has a name for each.
	policy = strings.ReplaceAll(policy, `"s3:PutObject"`,
		`"s3:PutObject", "s3:CreateMultipartUpload", "s3:UploadPart", "s3:CompleteMultipartUpload"`)
	account := func(key, rights string) string {
		return fmt.Sprintf(`{"name": %q, "credentials": [{"accessKey": %[1]q, "secretKey": %q}], %s}`,
			key, secretKey, rights)
	}
	c.kubectl("create", "secret", "generic", "accounts", "-n", fixtures,
		fmt.Sprintf(`--from-literal=iam.json={"policies": [{"name": "manual", "document": %s}]}`, policy),
		fmt.Sprintf(`--from-literal=s3.json={"identities": [%s, %s, %s]}`,
			account(adminKey, `"actions": ["Admin"]`),
			account(trainerKey, `"policyNames": ["manual"]`),
			account(readerKey, `"actions": ["Read:releases", "List:releases"]`)))
	c.apply("s3.yaml", "$S3_IMAGE", *s3Image)
	c.kubectl("wait", "-n", fixtures, "pod/s3", "--for=condition=Ready", timeout)
	c.s3Address = c.kubectl("get", "-n", fixtures, "pod/s3", "-o", "jsonpath={.status.podIP}") + ":8333"

	admin := s3.New(s3.Options{
		BaseEndpoint: aws.String(c.tunnel()), UsePathStyle: true, Region: region,
		Credentials: credentials.NewStaticCredentialsProvider(adminKey, secretKey, ""),
	})
	for _, bucket := range []string{"models", "releases", "private"} {
		_, err := admin.CreateBucket(c.T().Context(), &s3.CreateBucketInput{Bucket: &bucket})
		c.Require().NoError(err)
	}
}

func (c *Cluster) createS3Secret(name string) {
	c.kubectl("create", "secret", "generic", name,
		"--from-literal=AWS_ACCESS_KEY_ID="+trainerKey, "--from-literal=AWS_SECRET_ACCESS_KEY="+secretKey)
}

// tunnel returns an endpoint at which this process reaches the S3 server. A tunnel ends at the first connection that
// is reset, so each use takes a new one.
func (c *Cluster) tunnel() string {
	forward := c.command("kubectl", "port-forward", "-n", fixtures, "pod/s3", "--address=127.0.0.1", ":8333")
	stdout, err := forward.StdoutPipe()
	c.Require().NoError(err)
	c.Require().NoError(forward.Start())
	c.T().Cleanup(func() {
		_ = forward.Process.Kill() // it may have ended already
		_ = forward.Wait()
	})
	greeting, err := bufio.NewReader(stdout).ReadString('\n')
	c.Require().NoError(err)
	return "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(greeting)
}

// open returns a folder of this machine or, with the admin's rights, of the S3 server.
func (c *Cluster) open(uri string) store.Store {
	c.T().Setenv("AWS_ACCESS_KEY_ID", adminKey)
	c.T().Setenv("AWS_SECRET_ACCESS_KEY", secretKey)
	options := store.Options{S3: store.S3Options{Endpoint: c.tunnel(), Region: region}}
	opened, err := store.Open(c.T().Context(), uri, options)
	c.Require().NoError(err)
	return opened
}

func (c *Cluster) list(folder store.Store) (names []string) {
	objects, err := folder.List(c.T().Context(), "")
	c.Require().NoError(err)
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names
}

func (c *Cluster) upload(folder, uri string) {
	bucket := c.open(uri)
	for _, name := range c.list(c.open(folder)) {
		c.Require().NoError(bucket.Put(c.T().Context(), name, store.File(filepath.Join(folder, name))))
	}
}
