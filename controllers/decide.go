package controllers

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quantmark.io/quantmark/api/v1alpha1"
)

// plan is what to do about an observation.
type plan struct {
	status v1alpha1.WatermarkJobStatus
	// launch creates the attempt's Job.
	launch bool
	remove []client.Object
	// recheck is when to look again though nothing changed, or 0 for never.
	recheck time.Duration
}

// decide is the whole of the operator's policy. It reads nothing but its arguments and changes neither.
func decide(o *observation, config *Config) plan {
	owner := o.owner
	p := plan{status: carriedOver(owner)}
	var current state
	if name := attemptName(owner); p.status.Attempt.JobName == name && p.status.Attempt.Reason == "" {
		recordAttempt(&p.status, o)
	}
	if judged, isFinal := judge(owner, &p.status); isFinal {
		current = judged
		if p.status.Attempt.Reason == "" {
			p.status.Attempt = v1alpha1.Attempt{} // A gate was loosened and tightened again before it could publish.
		}
	} else {
		current = p.pursue(o, config)
	}
	p.cleanUp(o)
	setConditions(&p.status, current, owner.Generation, o.now)
	return p
}

// carriedOver is what still holds of the stored status under today's spec.
func carriedOver(owner *v1alpha1.WatermarkJob) v1alpha1.WatermarkJobStatus {
	status := *owner.Status.DeepCopy()
	if id := owner.RunID(); status.RunID != id {
		status = v1alpha1.WatermarkJobStatus{RunID: id, Conditions: status.Conditions}
	}
	status.Progress = nil
	if _, isFinal := judge(owner, &status); !isFinal && status.Attempt.JobName != attemptName(owner) {
		status.Attempt = v1alpha1.Attempt{JobName: attemptName(owner)}
	}
	return status
}

// judge holds stored metrics against today's gate. The answer is final unless the run has yet to be measured or,
// having passed, to be published.
func judge(owner *v1alpha1.WatermarkJob, status *v1alpha1.WatermarkJobStatus) (current state, isFinal bool) {
	if status.Metrics == nil {
		return state{}, false
	}
	if missed := owner.Spec.Verdict(*status.Metrics); len(missed) > 0 {
		why := strings.Join(missed, "; ")
		return stalled(v1alpha1.ReasonAcceptanceMissed, "%s; see %s", why, status.ReportURI), true
	}
	return state{v1alpha1.ConditionReady, v1alpha1.ReasonAccepted, "Published to " + owner.RunURI()},
		status.Artifacts != nil
}

// pursue moves an unfinished run along, and says where it stands.
func (p *plan) pursue(o *observation, config *Config) state {
	spec := &o.owner.Spec
	switch attempt := p.status.Attempt; {
	case attempt.Reason != "":
		return stalled(attempt.Reason, "%s", attempt.Message)
	case spec.Suspend:
		return state{reason: v1alpha1.ReasonSuspended, message: "Clear spec.suspend to carry on"}
	case o.attempt == nil:
		return p.launchAttempt(o, config)
	case o.attempt.DeletionTimestamp != nil:
		return reconciling(v1alpha1.ReasonPending, "Waiting for Job %s to be deleted", o.attempt.Name)
	case jobEnd(o.attempt) != nil && o.livePod() == nil:
		p.remove = append(p.remove, o.attempt)
		return reconciling(v1alpha1.ReasonPending, "The pod vanished unread; a new one will fetch its result")
	}

	current, isBlocked := diagnose(o)
	if isBlocked && o.attempt.Annotations[annotationConfig] != config.fingerprint() {
		// The admin may have cured it, and with no trainer running there is nothing to lose.
		p.remove = append(p.remove, o.attempt)
	}
	if current.reason == v1alpha1.ReasonRunning {
		p.status.Progress = o.progress
	}
	if _, waiting := o.silentlyWaiting(); waiting != nil {
		p.recheck = patientInterval(o.age(waiting), config)
	}
	if pod := o.livePod(); pod != nil && heldBySidecar(*pod) {
		p.remove = append(p.remove, pod) // The trainer failed, and the Job retries only once the pod has ended.
	}
	return current
}

func (p *plan) launchAttempt(o *observation, config *Config) state {
	owner := o.owner
	if account := owner.Spec.Pod.ServiceAccountName; !config.allowsServiceAccount(owner.Namespace, account) {
		return stalled(v1alpha1.ReasonServiceAccountNotAllowed,
			"pod.serviceAccountName %q is not among the allowed service accounts; ask an admin to add it", account)
	}
	if i := slices.IndexFunc(o.pods, func(pod corev1.Pod) bool { return mayCheckpoint(&pod, o.now) }); i >= 0 {
		p.recheck = config.PollInterval
		return reconciling(v1alpha1.ReasonPending, "Waiting for pod %s of an earlier attempt to stop", o.pods[i].Name)
	}
	if o.refusal != nil {
		p.recheck = patientInterval(o.age(owner), config)
		return refusedJob(o)
	}
	p.launch = true
	p.recheck = config.PollInterval
	return awaitingPod(p.status.Attempt.JobName)
}

// mayCheckpoint stops holding once a pod's grace period is over: on a lost node it would otherwise hold for ever.
func mayCheckpoint(pod *corev1.Pod, now time.Time) bool {
	return !podEnded(pod) && trainerState(pod).Running != nil &&
		(pod.DeletionTimestamp == nil || now.Before(pod.DeletionTimestamp.Time))
}

func refusedJob(o *observation) state {
	current := reconciling(v1alpha1.ReasonJobRefused, "Cannot create the Job: %v", o.refusal)
	switch {
	case isOverQuota(current.message):
		current.reason = v1alpha1.ReasonQuotaExceeded
	case apierrors.IsInvalid(o.refusal) || apierrors.IsForbidden(o.refusal) || apierrors.IsBadRequest(o.refusal):
		current.condition = v1alpha1.ConditionStalled
	}
	// A refusal may quote something new each time, and each status write would bring on the next try at once.
	last := meta.FindStatusCondition(o.owner.Status.Conditions, v1alpha1.ConditionReady)
	if last != nil && last.Reason == current.reason && last.ObservedGeneration == o.owner.Generation {
		current.message = last.Message
	}
	return current
}

// patientInterval lengthens as a wait goes on, so that thousands of waiting jobs cost little.
func patientInterval(waited time.Duration, config *Config) time.Duration {
	return min(max(waited/4, config.PollInterval), 6*config.PollInterval)
}

// cleanUp removes the Jobs that should no longer run. One that ends by itself stays, with its logs, until its TTL.
func (p *plan) cleanUp(o *observation) {
	attempt := p.status.Attempt
	for i := range o.jobs {
		job := &o.jobs[i]
		var unwanted bool
		switch {
		case job.DeletionTimestamp != nil:
		case job.Name != attempt.JobName:
			unwanted = true
		case attempt.Reason == "":
			unwanted = o.owner.Spec.Suspend
		case o.owner.Status.Attempt.Reason != "": // The pod holds the only copy of the result until status does.
			unwanted = jobEnd(job) == nil && outlives(attempt, o.podsOf(job))
		}
		if unwanted {
			p.remove = append(p.remove, job)
		}
	}
}

// outlives says whether a Job would go on, or hold its GPU, though its attempt has ended.
func outlives(attempt v1alpha1.Attempt, pods []corev1.Pod) bool {
	// A failure policy cannot tell these from a kill, which deserves a retry.
	wouldRetry := attempt.Reason == v1alpha1.ReasonOOMKilled || attempt.Reason == v1alpha1.ReasonDeadlineExceeded
	return wouldRetry || slices.ContainsFunc(pods, func(pod corev1.Pod) bool {
		return heldBySidecar(pod) || !podEnded(&pod) && trainerState(&pod).Terminated == nil
	})
}
