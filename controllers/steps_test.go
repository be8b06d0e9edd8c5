package controllers_test

import (
	"slices"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/controllers/clustertest"
)

var running = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{
	Name: "trainer", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}},
}}}

func waiting(reason, message string) corev1.PodStatus {
	now := metav1.Now()
	return corev1.PodStatus{Phase: corev1.PodPending, StartTime: &now, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "trainer", Image: "trainer-cuda",
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
	}}}
}

// measured is the end of a trainer that measured the given WPR.
func measured(job *v1alpha1.WatermarkJob, code int32, wpr float64) corev1.PodStatus {
	return clustertest.Exited(code, v1alpha1.Summary{
		RunID: job.RunID(), Backend: "xla:cuda", Inputs: &v1alpha1.Inputs{ModelDigest: "d1"},
		Metrics: &v1alpha1.Metrics{WPR: &wpr, TMR: new(100.0), SR: &wpr, Prompts: 200},
	})
}

func accepted(job *v1alpha1.WatermarkJob) corev1.PodStatus {
	return measured(job, v1alpha1.ExitAccepted, 99.5)
}

func (f *fixture) apply(name string, edits ...func(*v1alpha1.WatermarkJob)) *v1alpha1.WatermarkJob {
	f.Helper()
	job := clustertest.NewJob(f.namespace, name)
	for _, edit := range edits {
		edit(job)
	}
	f.create(job)
	return job
}

// awaitState waits for a reason under the job's present spec, refreshes the job, and returns the message.
func (f *fixture) awaitState(job *v1alpha1.WatermarkJob, reason string) (message string) {
	f.Helper()
	f.eventually(func(t *assert.CollectT) {
		var fresh v1alpha1.WatermarkJob
		require.NoError(t, cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(job), &fresh))
		require.Equal(t, fresh.Generation, fresh.Status.ObservedGeneration)
		ready := meta.FindStatusCondition(fresh.Status.Conditions, v1alpha1.ConditionReady)
		require.Equal(t, reason, ready.Reason, ready.Message)
		*job, message = fresh, ready.Message
	})
	return message
}

// kstatus is what Flux and other GitOps tools make of the job right now.
func (f *fixture) kstatus(job *v1alpha1.WatermarkJob) kstatus.Status {
	f.Helper()
	var object unstructured.Unstructured
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(v1alpha1.Kind))
	require.NoError(f, cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(job), &object))
	result, err := kstatus.Compute(&object)
	require.NoError(f, err)
	return result.Status
}

// awaitJobs waits until the namespace has that many Jobs.
func (f *fixture) awaitJobs(count int) []batchv1.Job {
	f.Helper()
	var jobs batchv1.JobList
	f.eventually(func(t *assert.CollectT) {
		f.list(t, &jobs)
		require.Equal(t, count, len(jobs.Items))
	})
	return jobs.Items
}

// awaitPod waits for a scheduled pod of the job's present attempt that no kubelet has reported on.
func (f *fixture) awaitPod(job *v1alpha1.WatermarkJob) (pod *corev1.Pod) {
	f.Helper()
	f.eventually(func(t *assert.CollectT) {
		var fresh v1alpha1.WatermarkJob
		require.NoError(t, cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(job), &fresh))
		require.Equal(t, fresh.Generation, fresh.Status.ObservedGeneration)
		var pods corev1.PodList
		f.list(t, &pods, client.MatchingLabels{batchv1.JobNameLabel: fresh.Status.Attempt.JobName})
		i := slices.IndexFunc(pods.Items, func(pod corev1.Pod) bool {
			return pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && len(pod.Status.ContainerStatuses) == 0
		})
		require.NotEqual(t, -1, i, "no new pod; status is %+v", fresh.Status)
		*job, pod = fresh, &pods.Items[i]
	})
	return pod
}

func (f *fixture) awaitGone(object client.Object) {
	f.Helper()
	f.eventually(func(t *assert.CollectT) {
		fresh := object.DeepCopyObject().(client.Object)
		err := cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(object), fresh)
		require.True(t, apierrors.IsNotFound(err) || fresh.GetUID() != object.GetUID(), "it is still there")
	})
}

func (f *fixture) awaitTerminating(pod *corev1.Pod) {
	f.Helper()
	f.eventually(func(t *assert.CollectT) {
		require.NoError(t, cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(pod), pod))
		require.NotNil(t, pod.DeletionTimestamp)
	})
}

func (f *fixture) report(pod *corev1.Pod, status corev1.PodStatus) {
	f.Helper()
	require.NoError(f, cluster.Report(f.Context(), pod, status))
}

// terminate does what a kubelet does with a deleted pod whose trainer checkpoints on SIGTERM.
func (f *fixture) terminate(pod *corev1.Pod) {
	f.Helper()
	f.awaitTerminating(pod)
	f.report(pod, clustertest.Exited(143, v1alpha1.Summary{}))
	f.delete(pod)
}

// runToReady lets the next pod succeed.
func (f *fixture) runToReady(job *v1alpha1.WatermarkJob) {
	f.Helper()
	pod := f.awaitPod(job)
	f.report(pod, accepted(job))
	f.awaitState(job, v1alpha1.ReasonAccepted)
}

// kubeletEvent records an event about a pod.
func (f *fixture) kubeletEvent(pod *corev1.Pod, kind, reason, message string) {
	f.Helper()
	f.create(&corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: f.namespace, GenerateName: "kubelet-"},
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: f.namespace, Name: pod.Name, UID: pod.UID},
		Type:           kind, Reason: reason, Message: message,
	})
}
