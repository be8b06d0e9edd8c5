package controllers

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quantmark.io/quantmark/api/v1alpha1"
)

// observation is everything that a decision rests on.
type observation struct {
	now   time.Time
	owner *v1alpha1.WatermarkJob
	// jobs and pods are the owner's, of any attempt. The pods are in order of creation.
	jobs []batchv1.Job
	pods []corev1.Pod
	// attempt is the Job that the spec asks for, if it exists, and attemptPods are its pods.
	attempt     *batchv1.Job
	attemptPods []corev1.Pod
	// warning is the latest event of a Job with no pod, or of a pod that is being set up, if it is a warning.
	warning  *warning
	progress *v1alpha1.Progress
	// refusal is the API server's reason for not creating the attempt's Job.
	refusal error
}

func newObservation(now time.Time, owner *v1alpha1.WatermarkJob, jobs []batchv1.Job, pods []corev1.Pod) *observation {
	slices.SortStableFunc(pods, func(a, b corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	o := &observation{now: now, owner: owner, pods: pods}
	// Labels can be copied by anyone. Only the chain of controllers says whose a Job or a pod is.
	o.jobs = slices.DeleteFunc(jobs, func(job batchv1.Job) bool { return !metav1.IsControlledBy(&job, owner) })
	name := attemptName(owner)
	if i := slices.IndexFunc(o.jobs, func(job batchv1.Job) bool { return job.Name == name }); i >= 0 {
		o.attempt = &o.jobs[i]
		o.attemptPods = o.podsOf(o.attempt)
	}
	return o
}

func (r *reconciler) observe(ctx context.Context, owner *v1alpha1.WatermarkJob) (*observation, error) {
	var jobs batchv1.JobList
	var pods corev1.PodList
	for _, list := range []client.ObjectList{&jobs, &pods} {
		err := r.client.List(ctx, list, client.InNamespace(owner.Namespace),
			client.MatchingFields{labelOwnerUID: string(owner.UID)})
		if err != nil {
			return nil, err
		}
	}
	o := newObservation(time.Now(), owner, jobs.Items, pods.Items)
	if pod := o.livePod(); pod != nil {
		o.progress = r.progress.of(pod)
	}
	// Most waits end within moments, and cost the API server nothing this way.
	if kind, waiting := o.silentlyWaiting(); waiting != nil && o.age(waiting) >= r.config.PollInterval {
		o.warning = r.warnings.about(ctx, kind, waiting)
	}
	return o, nil
}

func (o *observation) age(object metav1.Object) time.Duration {
	return o.now.Sub(object.GetCreationTimestamp().Time)
}

func (o *observation) podsOf(job *batchv1.Job) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(o.pods), func(pod corev1.Pod) bool {
		return !metav1.IsControlledBy(&pod, job)
	})
}

// livePod is the attempt's pod that is running or about to, if there is one.
func (o *observation) livePod() *corev1.Pod {
	for i := range slices.Backward(o.attemptPods) {
		if pod := &o.attemptPods[i]; !podEnded(pod) && pod.DeletionTimestamp == nil {
			return pod
		}
	}
	return nil
}

// silentlyWaiting returns the object whose wait, if it has a cause, only an event can explain.
func (o *observation) silentlyWaiting() (kind string, object metav1.Object) {
	if o.attempt == nil || o.owner.Status.Attempt.Reason != "" || jobEnd(o.attempt) != nil || isQueued(o.attempt) {
		return "", nil
	}
	switch pod := o.livePod(); {
	case pod == nil:
		return "Job", o.attempt
	case pod.Spec.NodeName != "" && pod.Status.Phase == corev1.PodPending:
		return "Pod", pod
	}
	return "", nil
}

func isQueued(job *batchv1.Job) bool {
	return job.Spec.Suspend != nil && *job.Spec.Suspend
}

// jobEnd returns the condition that ended a Job, if one has.
func jobEnd(job *batchv1.Job) *batchv1.JobCondition {
	for i, c := range job.Status.Conditions {
		if (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue {
			return &job.Status.Conditions[i]
		}
	}
	return nil
}

func podEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func podCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

func trainerState(pod *corev1.Pod) corev1.ContainerState {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == trainerContainer {
			return container.State
		}
	}
	return corev1.ContainerState{}
}

// heldBySidecar says whether an injected container keeps the pod, and so its GPU, after the trainer has exited.
func heldBySidecar(pod corev1.Pod) bool {
	return !podEnded(&pod) && trainerState(&pod).Terminated != nil &&
		slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.State.Terminated == nil
		})
}
