package controllers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quantmark.io/quantmark/api/v1alpha1"
)

// badInputReasons are what a trainer that refused its job may give in place of BadInput.
var badInputReasons = []string{
	v1alpha1.ReasonInputsChanged, v1alpha1.ReasonNoGPU, v1alpha1.ReasonInsufficientResources,
	v1alpha1.ReasonGPUOutOfMemory,
}

// recordAttempt copies into status what must outlast the attempt's Job and pods.
func recordAttempt(status *v1alpha1.WatermarkJobStatus, o *observation) {
	if o.attempt == nil {
		return
	}
	attempt := &status.Attempt
	for i := range o.attemptPods {
		attempt.StartTime = cmp.Or(attempt.StartTime, trainerStart(&o.attemptPods[i]))
	}
	summary := outcome(o)
	if summary == nil {
		return
	}
	attempt.Reason, attempt.Message = summary.Reason, clip(summary.Message, maxMessage)
	attempt.EndTime = new(metav1.NewTime(o.now).Rfc3339Copy())
	if summary.Metrics == nil {
		return
	}
	run := o.owner.RunURI()
	status.Metrics, status.Inputs, status.Backend = summary.Metrics, summary.Inputs, clip(summary.Backend, 256)
	status.ReportURI, status.Commitment = run+"/report.html", clip(summary.Commitment, 64)
	if summary.Reason == v1alpha1.ReasonAccepted {
		status.ResultURI = run + "/result.json"
		status.Artifacts = &v1alpha1.Artifacts{
			FP32: v1alpha1.Artifact{URI: run + "/fp32"},
			Int8: v1alpha1.Artifact{URI: run + "/int8"},
		}
		if len(o.owner.Spec.Recipients()) > 0 {
			status.Artifacts.Copies = &v1alpha1.Artifact{URI: run + "/copies"}
		}
	}
}

func trainerStart(pod *corev1.Pod) *metav1.Time {
	switch state := trainerState(pod); {
	case state.Running != nil && !state.Running.StartedAt.IsZero():
		return &state.Running.StartedAt
	case state.Terminated != nil && !state.Terminated.StartedAt.IsZero():
		return &state.Terminated.StartedAt
	}
	return nil
}

// outcome says how the attempt ended, or is nil while it may yet go on.
func outcome(o *observation) *v1alpha1.Summary {
	for _, pod := range slices.Backward(o.attemptPods) {
		if summary := trainerVerdict(trainerState(&pod).Terminated, o.owner.RunID()); summary != nil {
			return summary
		}
	}
	var last *corev1.Pod
	if len(o.attemptPods) > 0 {
		last = &o.attemptPods[len(o.attemptPods)-1]
		if summary := hitLimit(last); summary != nil {
			return summary
		}
	}
	end := jobEnd(o.attempt)
	// A Job that succeeded or met its failure policy had a pod with something to say, and a relaunch says it again.
	if end == nil || end.Type == batchv1.JobComplete || end.Reason == batchv1.JobReasonPodFailurePolicy ||
		o.livePod() != nil {
		return nil
	}
	message := end.Message
	if last != nil {
		message += ". The last pod " + podFailure(last)
	}
	return &v1alpha1.Summary{Reason: v1alpha1.ReasonTrainerError, Message: message + ". Change spec.retry to try again"}
}

// trainerVerdict reads the summary of a trainer whose exit code says that a retry would change nothing.
func trainerVerdict(exit *corev1.ContainerStateTerminated, runID string) *v1alpha1.Summary {
	if exit == nil {
		return nil
	}
	summary := parseSummary(exit)
	switch exit.ExitCode {
	case v1alpha1.ExitAccepted:
		summary.Reason = v1alpha1.ReasonAccepted
	case v1alpha1.ExitAcceptanceMissed:
		summary.Reason = v1alpha1.ReasonAcceptanceMissed
	case v1alpha1.ExitBadInput:
		if !slices.Contains(badInputReasons, summary.Reason) {
			summary.Reason = v1alpha1.ReasonBadInput
		}
		return &v1alpha1.Summary{
			Reason:  summary.Reason,
			Message: cmp.Or(summary.Message, "The trainer refused the job; see its log"),
		}
	default:
		return nil
	}
	if summary.RunID != runID || summary.Metrics == nil {
		return &v1alpha1.Summary{Reason: v1alpha1.ReasonTrainerError, Message: fmt.Sprintf(
			"The trainer exited with code %d but no metrics for run %s; its image must be of the operator's version",
			exit.ExitCode, runID)}
	}
	return &summary
}

// parseSummary is empty for a message that is no summary. The exit code still tells what happened.
func parseSummary(exit *corev1.ContainerStateTerminated) v1alpha1.Summary {
	var summary v1alpha1.Summary
	if json.Unmarshal([]byte(exit.Message), &summary) != nil {
		return v1alpha1.Summary{}
	}
	return summary
}

// hitLimit recognises the failures that would only happen again until a person raises a limit.
func hitLimit(pod *corev1.Pod) *v1alpha1.Summary {
	if pod.Status.Reason == "DeadlineExceeded" && pod.Spec.ActiveDeadlineSeconds != nil {
		return &v1alpha1.Summary{Reason: v1alpha1.ReasonDeadlineExceeded, Message: fmt.Sprintf(
			"The pod ran past its deadline of %d seconds; raise spec.deadlineSeconds to carry on",
			*pod.Spec.ActiveDeadlineSeconds)}
	}
	if exit := trainerState(pod).Terminated; exit == nil || exit.Reason != "OOMKilled" {
		return nil
	}
	message := "The trainer has no memory limit and its node ran out; set pod.resources.requests.memory to carry on"
	for _, container := range pod.Spec.Containers {
		if limit := container.Resources.Limits.Memory(); container.Name == trainerContainer && !limit.IsZero() {
			message = fmt.Sprintf("The trainer was killed at its memory limit of %s; "+
				"raise pod.resources.limits.memory to carry on", limit)
		}
	}
	return &v1alpha1.Summary{Reason: v1alpha1.ReasonOOMKilled, Message: message}
}

// podFailure completes the sentence "The pod ...".
func podFailure(pod *corev1.Pod) string {
	if disruption := podCondition(pod, corev1.DisruptionTarget); disruption.Status == corev1.ConditionTrue {
		return fmt.Sprintf("was disrupted (%s), which uses up no retry", disruption.Reason)
	}
	if pod.Status.Reason != "" {
		return fmt.Sprintf("was stopped by its node (%s): %s", pod.Status.Reason, pod.Status.Message)
	}
	exit := trainerState(pod).Terminated
	if exit == nil {
		return "was deleted"
	}
	if exit.Reason == "StartError" {
		return "could not start: " + exit.Message
	}
	return fmt.Sprintf("exited with code %d: %s", exit.ExitCode, cmp.Or(parseSummary(exit).Message, "see its log"))
}
