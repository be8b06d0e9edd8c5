package controllers_test

import (
	"strings"
	"testing"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/controllers/clustertest"
)

func withSidecar(status corev1.PodStatus) corev1.PodStatus {
	status.Phase = corev1.PodRunning
	status.ContainerStatuses = append(status.ContainerStatuses,
		corev1.ContainerStatus{Name: "mesh-proxy", State: running.ContainerStatuses[0].State})
	return status
}

func TestAnEvictionUsesUpNoRetry(t *testing.T) {
	f := newFixture(t)
	f.config.BackoffLimit = 0
	f.startOperator()
	job := f.apply("evicted")
	pod := f.awaitPod(job)
	f.report(pod, running)

	require.NoError(t, cluster.Client.SubResource("eviction").Create(t.Context(), pod, &policyv1.Eviction{}))
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonRetrying), "EvictionByEvictionAPI")
	f.terminate(pod)
	f.runToReady(job)
	assert.Zero(t, f.awaitJobs(1)[0].Status.Failed)
}

func TestAKilledTrainerIsRetriedUpToTheLimitAndThenOnRequest(t *testing.T) {
	f := newFixture(t)
	f.config.BackoffLimit = 1
	f.startOperator()
	job := f.apply("killed")
	f.report(f.awaitPod(job), clustertest.Exited(137, v1alpha1.Summary{}))
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonRetrying), "exited with code 137")
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job))

	f.report(f.awaitPod(job), clustertest.Exited(1, v1alpha1.Summary{Message: "S3 is down"}))
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonTrainerError), "S3 is down")
	assert.Equal(t, kstatus.FailedStatus, f.kstatus(job))

	run := job.Status.RunID
	f.patch(job, `{"spec": {"retry": 1}}`)
	f.runToReady(job)
	assert.Equal(t, run, job.Status.RunID)
}

func TestAResultThatVanishedUnreadIsFetchedAgain(t *testing.T) {
	for reason, code := range map[string]int32{v1alpha1.ReasonAccepted: 0, v1alpha1.ReasonAcceptanceMissed: 4} {
		t.Run(reason, func(t *testing.T) {
			f := newFixture(t)
			f.startOperator()
			job := f.apply("unread")
			pod := f.awaitPod(job)
			end := measured(job, code, 100-10*float64(code))
			f.stop()
			f.report(pod, end)
			f.eventually(func(t *assert.CollectT) { assert.Len(t, f.awaitJobs(1)[0].Status.Conditions, 2) })
			f.delete(pod)
			f.awaitGone(pod)

			f.startOperator()
			relaunched := f.awaitPod(job)
			assert.Equal(t, givenJob(t, pod), givenJob(t, relaunched), "the same run, which the trainer finds finished")
			f.report(relaunched, end)
			f.awaitState(job, reason)
			assert.NotNil(t, job.Status.Metrics)
		})
	}
}

func TestAnImageThatCannotBePulled(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("pull")
	pod := f.awaitPod(job)
	f.report(pod, waiting("ImagePullBackOff", "Back-off pulling image: not found"))
	assert.Equal(t, "Image trainer-cuda: Back-off pulling image: not found",
		f.awaitState(job, v1alpha1.ReasonImagePullFailed))
	f.report(pod, waiting("ContainerCreating", ""))
	f.awaitState(job, v1alpha1.ReasonStarting)

	f.report(pod, waiting("InvalidImageName", "invalid reference format"))
	f.awaitState(job, v1alpha1.ReasonImagePullFailed)
	assert.Equal(t, kstatus.FailedStatus, f.kstatus(job))
	f.config.CUDAImage = "trainer-cuda:corrected"
	f.restartOperator()
	assert.Equal(t, "trainer-cuda:corrected", f.awaitPod(job).Spec.Containers[0].Image)
}

func TestAnUnschedulablePod(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	pool := map[string]string{"pool": f.namespace}
	job := f.apply("nowhere", func(job *v1alpha1.WatermarkJob) { job.Spec.Pod.NodeSelector = pool })
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonUnschedulable), "didn't match Pod's node affinity/selector")
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job))

	require.NoError(t, addNode(t.Context(), f.namespace, pool))
	f.awaitState(job, v1alpha1.ReasonStarting)
}

func TestAMissingSecret(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("secret")
	pod := f.awaitPod(job)
	f.report(pod, waiting("ContainerCreating", ""))
	f.eventually(func(t *assert.CollectT) {
		f.kubeletEvent(pod, corev1.EventTypeWarning, "FailedMount",
			`MountVolume.SetUp failed for volume "secret-0" : secret "marks" not found`)
		var events corev1.EventList
		f.list(t, &events)
		assert.Contains(t, events.String(), "Scheduled", "a kubelet repeats itself, so its event comes last")
	})
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonSecretMissing), `secret "marks" not found`)

	f.kubeletEvent(pod, corev1.EventTypeNormal, "Pulling", "Pulling image")
	f.awaitState(job, v1alpha1.ReasonStarting)
}

func TestAQuotaThatIsUsedUp(t *testing.T) {
	for _, limited := range []corev1.ResourceName{"requests.nvidia.com/gpu", "count/jobs.batch"} {
		t.Run(string(limited), func(t *testing.T) {
			f := newFixture(t)
			quota := &corev1.ResourceQuota{
				ObjectMeta: f.named("team"),
				Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{limited: resource.MustParse("0")}},
			}
			f.create(quota)
			f.startOperator()
			job := f.apply("quota")
			assert.Contains(t, f.awaitState(job, v1alpha1.ReasonQuotaExceeded), string(limited))
			assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job))

			f.delete(quota)
			f.awaitState(job, v1alpha1.ReasonStarting)
		})
	}
}

func TestAPodSecurityRefusal(t *testing.T) {
	f := newFixture(t)
	f.config.PodDefaults.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(0))}
	f.startOperator()
	job := f.apply("root")
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonPodRefused), `violates PodSecurity "restricted:latest"`)
	assert.Equal(t, kstatus.FailedStatus, f.kstatus(job))

	f.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.namespace}}, `{"metadata": {"labels": null}}`)
	f.awaitState(job, v1alpha1.ReasonStarting)
}

func TestAPodThatKubernetesFindsInvalid(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("invalid", func(job *v1alpha1.WatermarkJob) {
		job.Spec.Pod.Labels = map[string]string{"team": "a b"}
	})
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonJobRefused), `Invalid value: "a b"`)
	assert.Equal(t, kstatus.FailedStatus, f.kstatus(job))

	f.patch(job, `{"spec": {"pod": {"labels": {"team": "a-b"}}}}`)
	f.runToReady(job)
}

func TestRaisingTheMemoryAfterAnOOMKillCarriesTheRunOn(t *testing.T) {
	f := newFixture(t)
	f.config.PodDefaults.Resources.Limits = corev1.ResourceList{"memory": resource.MustParse("2Gi")}
	f.startOperator()
	job := f.apply("oom")
	killed := clustertest.Exited(137, v1alpha1.Summary{})
	killed.ContainerStatuses[0].State.Terminated.Reason = "OOMKilled"
	f.report(f.awaitPod(job), killed)
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonOOMKilled), "2Gi")
	assert.Equal(t, kstatus.FailedStatus, f.kstatus(job))
	f.awaitJobs(0)

	run := job.Status.RunID
	f.patch(job, `{"spec": {"pod": {"resources": {"limits": {"memory": "8Gi"}}}}}`)
	pod := f.awaitPod(job)
	assert.Equal(t, "8Gi", pod.Spec.Containers[0].Resources.Limits.Memory().String())
	assert.Equal(t, run, givenJob(t, pod).RunID())
	assert.Equal(t, kstatus.InProgressStatus, f.kstatus(job))
}

func TestTheDeadlineRunsOnlyOnANode(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("late", func(job *v1alpha1.WatermarkJob) { job.Spec.DeadlineSeconds = 600 })
	pod := f.awaitPod(job)
	assert.Equal(t, new(int64(600)), pod.Spec.ActiveDeadlineSeconds)
	assert.Nil(t, f.awaitJobs(1)[0].Spec.ActiveDeadlineSeconds)

	stopped := clustertest.Exited(143, v1alpha1.Summary{})
	stopped.Reason = "DeadlineExceeded"
	f.report(pod, stopped)
	assert.Contains(t, f.awaitState(job, v1alpha1.ReasonDeadlineExceeded), "600 seconds")
	f.awaitJobs(0)

	f.patch(job, `{"spec": {"deadlineSeconds": 6000}}`)
	f.runToReady(job)
}

func TestASidecarDoesNotKeepTheGPU(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	job := f.apply("meshed")
	pod := f.awaitPod(job)
	f.report(pod, withSidecar(clustertest.Exited(1, v1alpha1.Summary{})))
	f.terminate(pod)

	pod = f.awaitPod(job)
	f.report(pod, withSidecar(accepted(job)))
	f.awaitTerminating(pod)
	f.awaitJobs(0)
	f.awaitState(job, v1alpha1.ReasonAccepted)
}

func TestLongNamesWorkAndNeverCollide(t *testing.T) {
	f := newFixture(t)
	f.startOperator()
	stem := strings.Repeat("a", 43) + "." + strings.Repeat("b", 208)
	one, other := f.apply(stem+"1"), f.apply(stem+"2")
	require.Len(t, one.Name, 253)
	f.runToReady(one)
	f.awaitState(other, v1alpha1.ReasonStarting)
	f.runToReady(other)
	f.awaitJobs(2)
	f.awaitEvents(one, v1alpha1.ReasonAccepted)
}
