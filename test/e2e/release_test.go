//go:build e2e

package e2e_test

import (
	"path/filepath"
	"strings"

	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/test/manual"
)

// TestReleaseOfARealModel follows the walk-through of the manual, with the model in S3 and not on the hub.
func (c *Cluster) TestReleaseOfARealModel() {
	step := func(heading, language string) string {
		return manual.Blocks(c.T(), repository+"/docs/gitops.md", heading, language)[0]
	}
	job := &v1alpha1.WatermarkJob{}
	c.Require().NoError(yaml.UnmarshalStrict([]byte(step("1. Pin the model", "yaml")), job))
	job.Namespace, job.Spec.Model.URI, job.Spec.S3 = c.namespace, "s3://models/smollm2", c.tinyJob().Spec.S3
	c.upload(*realModel, job.Spec.Model.URI)

	c.create(job)
	c.awaitTraining(job)
	c.awaitReady(job)
	c.logOverhead(job)
	c.EqualValues(200, job.Status.Metrics.Prompts)
	log := c.kubectl("logs", "job/"+job.Status.Attempt.JobName)
	c.T().Log(log)
	for _, artifact := range []v1alpha1.Artifact{job.Status.Artifacts.FP32, job.Status.Artifacts.Int8} {
		c.Subset(c.list(c.open(artifact.URI)), []string{"config.json", "model.safetensors", "tokenizer.json"})
	}
	c.NotContains(log+c.kubectl("get", "watermarkjobs,events,pods", "-o", "yaml"), secretKey)

	pipeline := c.command("bash", "-euo", "pipefail", "-c",
		step("2. Wait for Ready", "sh")+step("3. Fetch the artifact", "sh"))
	pipeline.Dir = c.T().TempDir()
	pipeline.Env = append(pipeline.Env, "AWS_ENDPOINT_URL="+c.tunnel(), "AWS_REGION="+region,
		"AWS_ACCESS_KEY_ID="+readerKey, "AWS_SECRET_ACCESS_KEY="+secretKey)
	printed := c.run(pipeline)
	c.T().Log(printed)
	c.Regexp(`STATE +WPR +TMR +SR +AGE\nsmollm2 +Accepted +[\d.]+ +100 +[\d.]+ `, printed)
	c.Equal(c.list(c.open(job.Status.Artifacts.FP32.URI)), c.list(c.open(filepath.Join(pipeline.Dir, "release"))))
}

func (c *Cluster) TestVolumesForInputAndOutput() {
	node := c.node()
	c.apply("disk.yaml", "$NODE", node)
	c.kubectl("wait", "-n", fixtures, "pod/"+c.namespace, "--for=condition=Ready", timeout)
	c.kubectl("cp", *tinyModel, fixtures+"/"+c.namespace+":/disk/input/tiny")
	for _, claim := range []string{"input", "output"} {
		c.apply("claim.yaml", "$CLAIM", claim, "$NODE", node)
	}

	job := c.tinyJob()
	job.Name = strings.Repeat("long-name.", 25) + "end" // the longest that Kubernetes allows
	job.Spec.Model.URI = "pvc://input/tiny"
	job.Spec.Output, job.Spec.S3 = v1alpha1.Output{URI: "pvc://output/marked"}, v1alpha1.S3{}
	c.awaitReady(c.create(job))
	c.logOverhead(job)

	run, fetched := c.T().TempDir(), c.T().TempDir()
	c.Equal("pvc://output/marked/"+job.Status.RunID+"/fp32", job.Status.Artifacts.FP32.URI)
	c.kubectl("cp", fixtures+"/"+c.namespace+":/disk/output/marked/"+job.Status.RunID, run)
	c.run(c.command(filepath.Join(*binDir, "quantmark"), "fetch", run, fetched, "--artifact", "int8"))
	c.FileExists(filepath.Join(fetched, "model.safetensors"))
}
