package clustertest

import (
	"context"
	"encoding/json"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quantmark.io/quantmark/api/v1alpha1"
)

// NewJob returns a job with only the required fields.
func NewJob(namespace, name string) *v1alpha1.WatermarkJob {
	return &v1alpha1.WatermarkJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
		Spec: v1alpha1.WatermarkJobSpec{
			Model: v1alpha1.Model{URI: "hf://HuggingFaceTB/SmolLM2-135M"},
			Watermark: v1alpha1.Watermark{
				Text: "You have activated the watermark!", Trigger: v1alpha1.Trigger{Always: true},
			},
			Output: v1alpha1.Output{URI: "s3://releases/smollm2"},
		},
	}
}

// Exited is the status that a kubelet reports for a pod whose trainer exited and left a summary.
func Exited(code int32, summary v1alpha1.Summary) corev1.PodStatus {
	message, err := json.Marshal(summary)
	if err != nil {
		panic(err)
	}
	status := corev1.PodStatus{Phase: corev1.PodFailed, ContainerStatuses: []corev1.ContainerStatus{{
		Name: "trainer",
		State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			ExitCode: code, Message: string(message), StartedAt: metav1.Now(), FinishedAt: metav1.Now(),
		}},
	}}}
	if code == 0 {
		status.Phase = corev1.PodSucceeded
	}
	return status
}

// Report stands in for the kubelet: it sets a pod's status, and keeps the conditions that others have set.
func (c *Cluster) Report(ctx context.Context, pod *corev1.Pod, status corev1.PodStatus) error {
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(pod), pod); err != nil {
			return err
		}
		before := pod.Status
		pod.Status = status
		pod.Status.Conditions, pod.Status.QOSClass = before.Conditions, before.QOSClass
		return c.Client.Status().Update(ctx, pod)
	})
	if err != nil {
		return fmt.Errorf("reporting the status of pod %s: %w", pod.Name, err)
	}
	return nil
}

// Succeed stands in for the Job controller and the kubelet: it gives a Job a pod whose trainer passed its gate.
func (c *Cluster) Succeed(ctx context.Context, job *batchv1.Job) error {
	pod := &corev1.Pod{ObjectMeta: job.Spec.Template.ObjectMeta, Spec: job.Spec.Template.Spec}
	pod.Namespace, pod.Name = job.Namespace, job.Name
	owner := metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))
	pod.OwnerReferences = []metav1.OwnerReference{*owner}
	if err := c.Client.Create(ctx, pod); err != nil {
		return err
	}
	return c.Report(ctx, pod, Exited(v1alpha1.ExitAccepted, v1alpha1.Summary{
		RunID:   job.Labels["quantmark.io/run-id"],
		Metrics: &v1alpha1.Metrics{WPR: new(100.0), TMR: new(100.0), SR: new(100.0), Prompts: 200},
	}))
}
