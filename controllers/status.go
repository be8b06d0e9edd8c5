package controllers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quantmark.io/quantmark/api/v1alpha1"
)

// maxMessage is the most that an event's note may hold, and more than anyone reads in a condition.
const maxMessage = 1024

// state is where a run stands.
type state struct {
	// condition is the one condition that is true. A suspended run has none.
	condition       string
	reason, message string
}

func reconciling(reason, format string, args ...any) state {
	return state{v1alpha1.ConditionReconciling, reason, fmt.Sprintf(format, args...)}
}

func stalled(reason, format string, args ...any) state {
	return state{v1alpha1.ConditionStalled, reason, fmt.Sprintf(format, args...)}
}

// isTrouble is false for the states that a healthy run passes through.
func (s state) isTrouble() bool {
	return !slices.Contains([]string{
		v1alpha1.ReasonPending, v1alpha1.ReasonQueued, v1alpha1.ReasonStarting, v1alpha1.ReasonRunning,
		v1alpha1.ReasonSuspended, v1alpha1.ReasonAccepted,
	}, s.reason)
}

// setConditions follows kstatus, where Reconciling and Stalled are present only while they are true.
func setConditions(status *v1alpha1.WatermarkJobStatus, s state, generation int64, now time.Time) {
	status.ObservedGeneration = generation
	for _, kind := range []string{v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled} {
		condition := metav1.Condition{
			Type: kind, Status: metav1.ConditionTrue, Reason: s.reason, Message: clip(s.message, maxMessage),
			ObservedGeneration: generation, LastTransitionTime: metav1.NewTime(now).Rfc3339Copy(),
		}
		if kind != s.condition {
			condition.Status = metav1.ConditionFalse
		}
		if kind == s.condition || kind == v1alpha1.ConditionReady {
			meta.SetStatusCondition(&status.Conditions, condition)
		} else {
			meta.RemoveStatusCondition(&status.Conditions, kind)
		}
	}
}

// stateOf reads back what setConditions wrote. It is zero for a job that was never reconciled.
func stateOf(status *v1alpha1.WatermarkJobStatus) state {
	var s state
	for _, condition := range status.Conditions {
		switch condition.Type {
		case v1alpha1.ConditionReady, v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled:
			s.reason, s.message = condition.Reason, condition.Message
			if condition.Status == metav1.ConditionTrue {
				s.condition = condition.Type
			}
		}
	}
	return s
}

// clip cuts text to at most limit bytes, between two characters.
func clip(text string, limit int) string {
	return strings.ToValidUTF8(text[:min(len(text), limit)], "")
}
