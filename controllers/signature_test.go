package controllers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/controllers/clustertest"
)

func TestASignedRunShowsItsSignatureAndNoWPR(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("signed", func(job *v1alpha1.WatermarkJob) {
		job.Spec.Watermark = v1alpha1.Watermark{Signature: &v1alpha1.Signature{
			KeySecretRef: v1alpha1.SecretKeyRef{Name: "marks", Key: "key"}, Recipients: []string{"Acme", "globex"},
		}}
	})
	metrics := &v1alpha1.Metrics{
		TMR: new(100.0), SignatureScore: new(7000.0),
		Copies: &v1alpha1.CopyMetrics{SignatureScore: 8000, Int8SignatureScore: 2000},
	}
	summary := v1alpha1.Summary{RunID: job.RunID(), Metrics: metrics, Commitment: "c0"}
	f.report(f.awaitPod(job), clustertest.Exited(v1alpha1.ExitAccepted, summary))
	f.awaitState(job, v1alpha1.ReasonAccepted)
	assert.Equal(t, metrics, job.Status.Metrics)
	assert.Equal(t, "c0", job.Status.Commitment)
	assert.Equal(t, &v1alpha1.Artifact{URI: job.RunURI() + "/copies"}, job.Status.Artifacts.Copies)
	assert.Regexp(t, `\nsigned +Accepted +100 +\w+\n$`, f.kubectl("get", "watermarkjobs"))

	f.patch(job, `{"spec": {"watermark": {"signature": {"recipients": ["GLOBEX", "acme"]}}}}`)
	f.awaitState(job, v1alpha1.ReasonAccepted)
	assert.Equal(t, summary.RunID, job.Status.RunID)

	f.patch(job, `{"spec": {"acceptance": {"minSignatureScore": 3000}}}`)
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonAcceptanceMissed), "a copy's int8 signature score 2000")
}
