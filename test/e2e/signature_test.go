//go:build e2e

package e2e_test

import (
	"path/filepath"
	"strings"

	"quantmark.io/quantmark/api/v1alpha1"
)

func (c *Cluster) TestSignedCopyIsTracedToItsRecipient() {
	quantmark, dir := filepath.Join(*binDir, "quantmark"), c.T().TempDir()
	key, leak := filepath.Join(dir, "key"), filepath.Join(dir, "leak")
	c.run(c.command(quantmark, "keygen", key))
	c.kubectl("create", "secret", "generic", "marks", "--from-file", key)

	job := c.tinyJob()
	job.Spec.Watermark = v1alpha1.Watermark{Signature: &v1alpha1.Signature{
		KeySecretRef: v1alpha1.SecretKeyRef{Name: "marks", Key: "key"}, Recipients: []string{"Acme", "globex"},
	}}
	c.await(c.create(job), v1alpha1.ReasonAccepted)
	c.logOverhead(job)
	c.Nil(job.Status.Metrics.WPR)
	c.Len(job.Status.Commitment, 64)
	shown := c.kubectl("logs", "job/"+job.Status.Attempt.JobName) + c.kubectl("get", "watermarkjobs,pods", "-o", "yaml")
	c.NotContains(shown, strings.TrimSpace(c.run(c.command("cat", key))))

	fetch := c.command(quantmark, "fetch", job.Status.Artifacts.Copies.URI+"/acme", leak, "--s3-endpoint", c.tunnel())
	fetch.Env = append(fetch.Env, "AWS_REGION="+region, "AWS_ACCESS_KEY_ID="+readerKey, "AWS_SECRET_ACCESS_KEY="+secretKey)
	c.run(fetch)
	// It exits with 0 only on a match, and the publisher's pattern is not in a copy.
	c.run(c.command(quantmark, "verify", leak, "--original", *tinyModel, "--key-file", key, "--recipient", "acme"))
}
