package controllers_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"quantmark.io/quantmark/api/manifest"
	"quantmark.io/quantmark/api/v1alpha1"
)

// givenJob is the job as the pod's trainer will read it.
func givenJob(t *testing.T, pod *corev1.Pod) *v1alpha1.WatermarkJob {
	t.Helper()
	jobs, err := manifest.Load(strings.NewReader(pod.Annotations["quantmark.io/manifest"]))
	require.NoError(t, err)
	return jobs[0]
}

func TestUsersTextReachesTheTrainerAsItIs(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	const text = "$(HOME) $$(PATH) \"<b>\" \u0085\x7f 💧\n---\nyes: no"
	job := f.apply("text", func(job *v1alpha1.WatermarkJob) { job.Spec.Watermark.Text = text })
	pod := f.awaitPod(job)
	given := givenJob(t, pod)
	assert.Equal(t, text, given.Spec.Watermark.Text)
	assert.Equal(t, job.Status.RunID, given.RunID())
	assert.NotContains(t, pod.Spec.String(), "HOME", "Kubernetes expands $(VAR) in a pod's spec")
}

func TestProgressIsLiveAndOnlyGoesStaleWhenBlocked(t *testing.T) {
	f := newFixture(t)
	var step, refused atomic.Int64
	trainer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if step.Load() < 0 || r.URL.Path != v1alpha1.ProgressPath {
			refused.Add(1)
			http.NotFound(w, r)
			return
		}
		progress := v1alpha1.Progress{Stage: "Plant", Step: step.Load(), Steps: 40, ETASeconds: 90}
		assert.NoError(t, json.NewEncoder(w).Encode(progress))
	}))
	t.Cleanup(trainer.Close)
	f.config.ProgressPort = trainer.Listener.Addr().(*net.TCPAddr).Port
	f.startOperator()
	job := f.apply("progress")
	pod := f.awaitPod(job)
	reachable := running
	reachable.PodIP = "127.0.0.1"
	f.report(pod, reachable)

	for _, n := range []int64{3, 12} {
		step.Store(n)
		f.eventually(func(t *assert.CollectT) {
			assert.Equal(t, fmt.Sprintf("Plant, step %d of 40, about 1m30s left", n),
				f.awaitState(job, v1alpha1.ReasonRunning))
		})
	}
	step.Store(-1)
	f.eventually(func(t *assert.CollectT) { assert.Greater(t, refused.Load(), int64(2)) })
	f.awaitState(job, v1alpha1.ReasonRunning)
	assert.Equal(t, &v1alpha1.Progress{Stage: "Plant", Step: 12, Steps: 40, ETASeconds: 90}, job.Status.Progress)

	f.report(pod, accepted(job))
	f.awaitState(job, v1alpha1.ReasonAccepted)
	assert.Nil(t, job.Status.Progress)
	var reasons []string
	for _, event := range f.awaitEvents(job, v1alpha1.ReasonRunning, v1alpha1.ReasonAccepted) {
		assert.NotContains(t, reasons, event.Reason, "a step is no transition")
		reasons = append(reasons, event.Reason)
	}
}

func TestSuspendingFreesTheGPUAndResumingCarriesOn(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("paused")
	pod := f.awaitPod(job)
	f.report(pod, running)

	f.patch(job, `{"spec": {"suspend": true}}`)
	f.awaitState(job, v1alpha1.ReasonSuspended)
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job))
	f.awaitJobs(0)
	f.terminate(pod)

	f.patch(job, `{"spec": {"suspend": false}}`)
	f.runToReady(job)
	assert.Equal(t, givenJob(t, pod).RunID(), job.Status.RunID)
}

func TestKueueMayHoldAndEditTheJob(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("queued", func(job *v1alpha1.WatermarkJob) {
		job.Labels = map[string]string{"kueue.x-k8s.io/queue-name": "gpus", "app.kubernetes.io/instance": "argo"}
	})
	pod := f.awaitPod(job)
	queued := &f.awaitJobs(1)[0]
	assert.Equal(t, "gpus", queued.Labels["kueue.x-k8s.io/queue-name"])
	assert.NotContains(t, queued.Labels, "app.kubernetes.io/instance", "Argo CD would prune a Job that had its label")

	f.patch(queued, `{"metadata": {"labels": {"edited-by": "kueue"}}, "spec": {"suspend": true}}`)
	f.terminate(pod)
	f.awaitState(job, v1alpha1.ReasonQueued)
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job))
	f.config.CUDAImage = "trainer-cuda:upgraded"
	f.restartOperator()

	f.patch(queued, `{"spec": {"suspend": false}}`)
	f.runToReady(job)
	assert.Equal(t, "kueue", f.awaitJobs(1)[0].Labels["edited-by"], "the Job kept its place in the queue")
}

func TestTheAdminDecidesOnServiceAccounts(t *testing.T) {
	f := newFixture(t)
	f.config.AllowedServiceAccounts = []string{"elsewhere/deployer"}
	f.startOperator()
	job := f.apply("identity", func(job *v1alpha1.WatermarkJob) { job.Spec.Pod.ServiceAccountName = "deployer" })
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonServiceAccountNotAllowed), `"deployer"`)
	f.awaitJobs(0)

	f.config.AllowedServiceAccounts = []string{f.namespace + "/deploy*"}
	f.restartOperator()
	pod := f.awaitPod(job)
	assert.Equal(t, "deployer", pod.Spec.ServiceAccountName)
	assert.Equal(t, new(false), pod.Spec.AutomountServiceAccountToken)
}

func TestAPodWithEveryVolumePassesRestrictedPodSecurity(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("volumes", func(job *v1alpha1.WatermarkJob) { job.Spec.Suspend = true })
	f.patch(job, `{"spec": {"suspend": false, "model": {"uri": "pvc://models/smol"},
		"s3": {"credentialsSecretRef": {"name": "s3"}, "caSecretRef": {"name": "ca", "key": "ca.crt"}},
		"pod": {"scratch": {"size": "100Gi", "storageClassName": "fast"}}}}`)
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonUnschedulable), "persistentvolumeclaim",
		"the pod was admitted, and status names the claim that it lacks")
}

func TestMetricsFollowTheJobs(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("done")
	f.runToReady(job)
	f.apply("paused", func(job *v1alpha1.WatermarkJob) { job.Spec.Suspend = true })

	f.eventually(func(t *assert.CollectT) {
		families, err := f.registry.Gather()
		require.NoError(t, err)
		var series []string
		for _, family := range families {
			for _, m := range family.GetMetric() {
				line := family.GetName()
				for _, label := range m.GetLabel() {
					line += " " + strings.Replace(label.GetValue(), f.namespace, "NS", 1)
				}
				value := m.GetGauge().GetValue() + m.GetCounter().GetValue() +
					float64(m.GetHistogram().GetSampleCount())
				series = append(series, fmt.Sprint(line, " ", value))
			}
		}
		assert.ElementsMatch(t, []string{
			"quantmark_watermarkjob_state done NS Accepted Ready 1",
			"quantmark_watermarkjob_state paused NS Suspended Suspended 1",
			"quantmark_watermarkjob_rate_percent done NS wpr 99.5",
			"quantmark_watermarkjob_rate_percent done NS tmr 100",
			"quantmark_watermarkjob_rate_percent done NS sr 99.5",
			"quantmark_attempts_total NS Accepted 1",
			"quantmark_attempt_duration_seconds Accepted 1",
		}, series)
	})
	problems, err := testutil.GatherAndLint(f.registry)
	require.NoError(t, err)
	assert.Empty(t, problems)

	f.delete(job)
	f.eventually(func(t *assert.CollectT) {
		count, err := testutil.GatherAndCount(f.registry,
			"quantmark_watermarkjob_state", "quantmark_watermarkjob_rate_percent")
		require.NoError(t, err)
		assert.Equal(t, 1, count)
	})
}
