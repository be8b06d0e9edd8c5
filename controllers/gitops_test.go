package controllers_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/config/crd"
	"quantmark.io/quantmark/controllers/clustertest"
)

func (f *fixture) kubectl(args ...string) string {
	f.Helper()
	path, err := clustertest.Program("kubectl")
	require.NoError(f, err)
	output, err := exec.CommandContext(f.Context(), path, append(args,
		"--kubeconfig", cluster.Kubeconfig, "--namespace", f.namespace, "--cache-dir", f.TempDir())...).CombinedOutput()
	require.NoError(f, err, string(output))
	return string(output)
}

func TestAJobIsCurrentOnlyOnceItIsPublished(t *testing.T) {
	f := newFixture(t)
	job := f.apply("release")
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job), "before the first reconcile")

	f.startOperator()
	pod := f.awaitPod(job)
	f.report(pod, running)
	f.awaitState(job, v1alpha1.ReasonRunning)
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job))

	f.report(pod, accepted(job))
	f.awaitState(job, v1alpha1.ReasonAccepted)
	assert.Equal(t, kstatus.CurrentStatus, f.kstatus(job))
	run := "s3://releases/smollm2/" + job.Status.RunID
	assert.Equal(t, &v1alpha1.Metrics{WPR: new(99.5), TMR: new(100.0), SR: new(99.5), Prompts: 200}, job.Status.Metrics)
	assert.Equal(t, &v1alpha1.Artifacts{
		FP32: v1alpha1.Artifact{URI: run + "/fp32"}, Int8: v1alpha1.Artifact{URI: run + "/int8"},
	}, job.Status.Artifacts)
	assert.Equal(t, run+"/result.json", job.Status.ResultURI)
	assert.Equal(t, "d1", job.Status.Inputs.ModelDigest)
	assert.Regexp(t, `^NAME +STATE +WPR +TMR +SR +AGE\nrelease +Accepted +99.5 +100 +99.5 +\w+\n$`,
		f.kubectl("get", "watermarkjobs"))
	f.awaitEvents(job, v1alpha1.ReasonPending, v1alpha1.ReasonRunning, v1alpha1.ReasonAccepted)

	f.stop()
	f.patch(job, `{"spec": {"rerun": "2"}}`)
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job), "the old run's Ready must not pass for the new spec's")
}

func TestBadInputFailsAtOnceWithTheTrainersReason(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	for _, reason := range []string{
		v1alpha1.ReasonBadInput, v1alpha1.ReasonInputsChanged, v1alpha1.ReasonNoGPU,
		v1alpha1.ReasonInsufficientResources, v1alpha1.ReasonGPUOutOfMemory,
	} {
		job := f.apply(strings.ToLower(reason))
		summary := v1alpha1.Summary{Reason: reason, Message: "100% why"}
		f.report(f.awaitPod(job), clustertest.Exited(v1alpha1.ExitBadInput, summary))
		assert.Equal(t, "100% why", f.awaitState(job, reason))
		assert.Equal(t, kstatus.FailedStatus, f.kstatus(job))
	}
	f.eventually(func(t *assert.CollectT) {
		for _, job := range f.awaitJobs(5) {
			require.NotEmpty(t, job.Status.Conditions)
			assert.Equal(t, "PodFailurePolicy", job.Status.Conditions[0].Reason)
		}
	})
}

func TestOnlyAnEditOfTheRunStartsANewOne(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("release")
	f.runToReady(job)
	first, firstJob := job.Status, f.awaitJobs(1)[0]

	f.patch(job, `{"metadata": {"labels": {"synced": "again"}}, "spec": {
		"training": {"strategy": "Interval", "seed": 0}, "quantization": {"preserve": []}, "retry": 1, "suspend": true,
		"pod": {"nodeSelector": {"pool": "b"}}, "s3": {"region": "eu-west-1"}}}`)
	f.config.CUDAImage = "trainer-cuda:upgraded"
	f.restartOperator()
	f.awaitState(job, v1alpha1.ReasonAccepted)
	assert.Equal(t, first.Attempt, job.Status.Attempt)
	assert.Equal(t, firstJob.UID, f.awaitJobs(1)[0].UID)

	f.patch(job, `{"spec": {"training": {"seed": 7}, "suspend": false, "pod": null}}`)
	pod := f.awaitPod(job)
	assert.NotEqual(t, first.RunID, job.Status.RunID)
	assert.Nil(t, job.Status.Metrics)
	assert.Nil(t, job.Status.Artifacts)
	assert.Equal(t, metav1.GetControllerOf(pod).UID, f.awaitJobs(1)[0].UID)

	// Both of these launch a pod for the first run, which finds it finished and trains nothing.
	f.patch(job, `{"spec": {"training": {"seed": null}}}`)
	f.runToReady(job)
	assert.Equal(t, first.Artifacts, job.Status.Artifacts, "after a revert")
	f.delete(job)
	job = f.apply("release")
	f.runToReady(job)
	assert.Equal(t, first.Artifacts, job.Status.Artifacts, "after a delete and a create")
}

func TestAChangedGateJudgesAgain(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("release")
	pod := f.awaitPod(job)
	f.report(pod, measured(job, v1alpha1.ExitAcceptanceMissed, 90))
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonAcceptanceMissed), job.RunURI()+"/report.html")
	assert.Equal(t, kstatus.FailedStatus, f.kstatus(job))
	assert.Nil(t, job.Status.Artifacts)
	missed := job.Status

	f.patch(job, `{"spec": {"acceptance": {"minWPR": 92}}}`)
	f.awaitState(job, v1alpha1.ReasonAcceptanceMissed)
	assert.Equal(t, missed.Attempt, job.Status.Attempt, "a gate that is still missed needs no pod")

	f.patch(job, `{"spec": {"acceptance": {"minWPR": 85}}}`)
	pod = f.awaitPod(job)
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job), "passing, but not yet published")
	assert.Equal(t, missed.RunID, job.Status.RunID)
	f.report(pod, measured(job, v1alpha1.ExitAccepted, 90))
	f.awaitState(job, v1alpha1.ReasonAccepted)
	published := job.Status

	f.patch(job, `{"spec": {"acceptance": {"minWPR": 99}}}`)
	f.awaitState(job, v1alpha1.ReasonAcceptanceMissed)
	assert.Equal(t, published.Artifacts, job.Status.Artifacts)

	f.patch(job, `{"spec": {"acceptance": {"minWPR": 80}}}`)
	f.awaitState(job, v1alpha1.ReasonAccepted)
	assert.Equal(t, published.Attempt, job.Status.Attempt)
}

func TestAGateTightenedInMidRunReachesThePod(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("release")
	pod := f.awaitPod(job)
	f.report(pod, running)
	run := job.Status.RunID
	f.awaitState(job, v1alpha1.ReasonRunning)

	f.patch(job, `{"spec": {"acceptance": {"minWPR": 100}}}`)
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonPending), pod.Name, "the old pod must checkpoint first")
	f.awaitJobs(0)
	f.terminate(pod)
	given := givenJob(t, f.awaitPod(job))
	assert.Equal(t, new(100.0), given.Spec.Acceptance.MinWPR)
	assert.Equal(t, run, given.RunID())
}

func TestTwoNamespacesNeverShareARun(t *testing.T) {
	one, other := newFixture(t), newNamespace(t)
	one.startOperator()
	other.startOperator()
	a, b := givenJob(t, one.awaitPod(one.apply("same"))), givenJob(t, other.awaitPod(other.apply("same")))
	assert.NotEqual(t, a.RunURI(), b.RunURI())
	assert.NotEqual(t, a.PlantID(), b.PlantID())
}

func TestAFinishedJobStaysFinishedAndCostsNoWrites(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	passed, missed, failed := f.apply("passed"), f.apply("missed"), f.apply("failed")
	f.runToReady(passed)
	f.report(f.awaitPod(missed), measured(missed, v1alpha1.ExitAcceptanceMissed, 10))
	f.awaitState(missed, v1alpha1.ReasonAcceptanceMissed)
	f.report(f.awaitPod(failed), clustertest.Exited(v1alpha1.ExitBadInput, v1alpha1.Summary{}))
	f.awaitState(failed, v1alpha1.ReasonBadInput)

	writes := f.writes.Load()
	f.restartOperator()
	for _, job := range f.awaitJobs(3) {
		f.delete(&job)
	}
	f.restartOperator()

	assert.Equal(t, writes, f.writes.Load())
	f.awaitJobs(0)
	for _, job := range []*v1alpha1.WatermarkJob{passed, missed, failed} {
		var now v1alpha1.WatermarkJob
		require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(job), &now))
		assert.Equal(t, job.ResourceVersion, now.ResourceVersion, job.Name)
	}
}

func TestDeletionNeedsNoOperator(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	one, other := f.apply("one"), f.apply("other")
	f.runToReady(one)
	f.runToReady(other)
	f.stop()

	f.delete(one)
	assert.Equal(t, other.Status.Attempt.JobName, f.awaitJobs(1)[0].Name)

	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}
	require.NoError(t, cluster.Client.Get(t.Context(), client.ObjectKeyFromObject(namespace), namespace))
	f.delete(namespace)
	f.awaitGone(namespace)
}

func TestTheCRDIsSmallAndInstallsByClientSideApply(t *testing.T) {
	f := newFixture(t)
	asJSON, err := yaml.YAMLToJSON(crd.WatermarkJobs)
	require.NoError(t, err)
	assert.Less(t, len(asJSON), 50_000)
	path := filepath.Join(clustertest.Root(), "config", "crd", "quantmark.io_watermarkjobs.yaml")
	f.kubectl("apply", "--server-side=false", "-f", path)
	assert.Contains(t, f.kubectl("apply", "view-last-applied", "-f", path), "openAPIV3Schema")
}
