package controllers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quantmark.io/quantmark/api/v1alpha1"
)

// patience is how long a fault that often cures itself stays Reconciling. Flux fails a release as soon as it sees
// Stalled, and a Secret that another controller is about to write is no reason to.
const patience = 2 * time.Minute

// diagnose says where an attempt with a live Job stands. It is blocked if something keeps its pod from starting.
func diagnose(o *observation) (current state, isBlocked bool) {
	if isQueued(o.attempt) {
		return reconciling(v1alpha1.ReasonQueued, "Job %s waits for its queue to admit it", o.attempt.Name), false
	}
	pod := o.livePod()
	if pod == nil {
		return diagnoseNoPod(o)
	}
	if state := trainerState(pod); state.Running != nil || state.Terminated != nil {
		return reconciling(v1alpha1.ReasonRunning, "%s", progressMessage(pod, o.progress)), false
	}
	scheduling := podCondition(pod, corev1.PodScheduled)
	switch {
	case scheduling.Reason == corev1.PodReasonSchedulingGated:
		return reconciling(v1alpha1.ReasonQueued, "Pod %s waits for its scheduling gates", pod.Name), false
	case scheduling.Status == corev1.ConditionFalse:
		return reconciling(v1alpha1.ReasonUnschedulable, "%s", scheduling.Message), true
	}
	if current, found := setUpFault(pod, o.warning); found {
		if pod.Status.StartTime != nil && o.now.Sub(pod.Status.StartTime.Time) >= patience {
			current.condition = v1alpha1.ConditionStalled
		}
		return current, true
	}
	if o.warning != nil && o.warning.reason != "FailedScheduling" {
		return reconciling(v1alpha1.ReasonStarting, "Pod %s is starting: %s", pod.Name, o.warning.message), false
	}
	return reconciling(v1alpha1.ReasonStarting, "Pod %s is starting", pod.Name), false
}

func diagnoseNoPod(o *observation) (current state, isBlocked bool) {
	if w := o.warning; w != nil && w.reason == "FailedCreate" {
		switch {
		case isOverQuota(w.message):
			return reconciling(v1alpha1.ReasonQuotaExceeded, "%s", w.message), true
		case strings.Contains(w.message, "violates PodSecurity") || o.age(o.attempt) >= patience:
			return stalled(v1alpha1.ReasonPodRefused, "%s", w.message), true
		}
		return reconciling(v1alpha1.ReasonPodRefused, "%s", w.message), true
	}
	if len(o.attemptPods) == 0 {
		return awaitingPod(o.attempt.Name), false
	}
	last := &o.attemptPods[len(o.attemptPods)-1]
	return reconciling(v1alpha1.ReasonRetrying, "Pod %s %s", last.Name, podFailure(last)), false
}

// setUpFault finds what keeps a scheduled pod's containers from starting.
func setUpFault(pod *corev1.Pod, w *warning) (current state, found bool) {
	for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		waiting := container.State.Waiting
		if waiting == nil {
			continue
		}
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "ImageInspectError":
			return reconciling(v1alpha1.ReasonImagePullFailed, "Image %s: %s", container.Image, waiting.Message), true
		case "InvalidImageName", "ErrImageNeverPull":
			return stalled(v1alpha1.ReasonImagePullFailed, "Image %s: %s", container.Image, waiting.Message), true
		case "CreateContainerConfigError", "CreateContainerError":
			return faultOrMissingSecret(v1alpha1.ReasonPodRefused, waiting.Message), true
		}
	}
	if w != nil && (w.reason == "FailedMount" || w.reason == "FailedAttachVolume") {
		return faultOrMissingSecret(v1alpha1.ReasonMountFailed, w.message), true
	}
	return state{}, false
}

// faultOrMissingSecret goes by the kubelet's wording, since the operator may not read Secrets.
func faultOrMissingSecret(reason, message string) state {
	if strings.Contains(message, `secret "`) && strings.Contains(message, "not found") ||
		strings.Contains(message, "non-existent secret key") {
		reason = v1alpha1.ReasonSecretMissing
	}
	return reconciling(reason, "%s", message)
}

// isOverQuota tells a quota that is used up, which is a kind of queue, from one that the pod can never satisfy.
func isOverQuota(message string) bool {
	return strings.Contains(message, "exceeded quota")
}

func awaitingPod(jobName string) state {
	return reconciling(v1alpha1.ReasonPending, "Waiting for Job %s to create its pod", jobName)
}

func progressMessage(pod *corev1.Pod, progress *v1alpha1.Progress) string {
	if progress == nil {
		return fmt.Sprintf("Pod %s is running", pod.Name)
	}
	message := progress.Stage
	if progress.Steps > 0 {
		message += fmt.Sprintf(", step %d of %d", progress.Step, progress.Steps)
	}
	if progress.ETASeconds > 0 {
		message += fmt.Sprintf(", about %s left", time.Duration(progress.ETASeconds)*time.Second)
	}
	return message
}
