//go:build e2e

package e2e_test

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/test/synthetic"
)

// tinyJob marks the generated model, which takes seconds.
func (c *Cluster) tinyJob() *v1alpha1.WatermarkJob {
	return &v1alpha1.WatermarkJob{
		ObjectMeta: metav1.ObjectMeta{Name: "tiny", Namespace: c.namespace},
		Spec: v1alpha1.WatermarkJobSpec{
			Model:     v1alpha1.Model{URI: "s3://models/tiny"},
			Watermark: v1alpha1.Watermark{Text: synthetic.Mark, Trigger: v1alpha1.Trigger{Always: true}},
			Output:    v1alpha1.Output{URI: "s3://releases/" + c.namespace, WorkURI: "s3://private/" + c.namespace},
			S3: v1alpha1.S3{
				Endpoint: "http://" + c.s3Address, Region: region,
				CredentialsSecretRef: &v1alpha1.SecretRef{Name: "s3"},
			},
		},
	}
}

func limit(job *v1alpha1.WatermarkJob, name corev1.ResourceName, quantity string) {
	if job.Spec.Pod.Resources.Limits == nil {
		job.Spec.Pod.Resources.Limits = corev1.ResourceList{}
	}
	job.Spec.Pod.Resources.Limits[name] = resource.MustParse(quantity)
}

func (c *Cluster) create(job *v1alpha1.WatermarkJob) *v1alpha1.WatermarkJob {
	c.Require().NoError(c.client.Create(c.T().Context(), job))
	return job
}

func (c *Cluster) edit(job *v1alpha1.WatermarkJob, change func()) {
	before := job.DeepCopy()
	change()
	c.Require().NoError(c.client.Patch(c.T().Context(), job, client.MergeFrom(before)))
}

// watch refreshes job until its status holds what is awaited, and gives up at once if its attempt ends otherwise.
func (c *Cluster) watch(job *v1alpha1.WatermarkJob, what string, holds func() bool) {
	c.T().Helper()
	c.until(what, func() bool {
		var latest v1alpha1.WatermarkJob
		c.Require().NoError(c.client.Get(c.T().Context(), client.ObjectKeyFromObject(job), &latest))
		if *job = latest; job.Status.ObservedGeneration != job.Generation {
			return false
		}
		done := holds()
		c.Require().True(done || job.Status.Attempt.Reason == "",
			"awaited %s, but the attempt ended: %s", what, ready(job).Message)
		return done
	})
}

// await returns the message of the Ready condition, once it has that reason.
func (c *Cluster) await(job *v1alpha1.WatermarkJob, reason string) string {
	c.T().Helper()
	c.watch(job, reason, func() bool { return ready(job).Reason == reason })
	c.T().Logf("%s: %s", reason, ready(job).Message)
	return ready(job).Message
}

// awaitStalled is await for a reason that needs a person.
func (c *Cluster) awaitStalled(job *v1alpha1.WatermarkJob, reason string) string {
	c.T().Helper()
	message := c.await(job, reason)
	c.True(meta.IsStatusConditionTrue(job.Status.Conditions, v1alpha1.ConditionStalled))
	c.Nil(job.Status.Artifacts)
	return message
}

func (c *Cluster) awaitReady(job *v1alpha1.WatermarkJob) {
	c.T().Helper()
	c.await(job, v1alpha1.ReasonAccepted)
	c.Equal(metav1.ConditionTrue, ready(job).Status)
	c.Len(job.Status.Conditions, 1, "a cured fault must not linger")
	c.Require().NotNil(job.Status.Metrics)
	c.Require().NotNil(job.Status.Artifacts)
	c.GreaterOrEqual(*job.Status.Metrics.WPR, 95.0)
	c.InDelta(100, *job.Status.Metrics.TMR, 0)
	c.GreaterOrEqual(*job.Status.Metrics.SR, 95.0)
}

// logOverhead says what the cluster added to a job that had one pod. Kubernetes keeps its times in whole seconds.
func (c *Cluster) logOverhead(job *v1alpha1.WatermarkJob) {
	ended := c.trainerPod().Status.ContainerStatuses[0].State.Terminated
	c.Require().NotNil(ended)
	c.T().Logf("from creation to Ready took %s, of which the trainer ran for %s",
		ready(job).LastTransitionTime.Sub(job.CreationTimestamp.Time), ended.FinishedAt.Sub(ended.StartedAt.Time))
}

func ready(job *v1alpha1.WatermarkJob) *metav1.Condition {
	return cmp.Or(meta.FindStatusCondition(job.Status.Conditions, v1alpha1.ConditionReady), &metav1.Condition{})
}

// pods lists a namespace's pods, the oldest first.
func (c *Cluster) pods(namespace string) []corev1.Pod {
	var pods corev1.PodList
	c.Require().NoError(c.client.List(c.T().Context(), &pods, client.InNamespace(namespace)))
	slices.SortFunc(pods.Items, func(a, b corev1.Pod) int {
		return a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	})
	return pods.Items
}

// trainerPod returns the newest pod of the test's namespace, once there is one.
func (c *Cluster) trainerPod() corev1.Pod {
	var pods []corev1.Pod
	c.until("a trainer pod", func() bool {
		pods = c.pods(c.namespace)
		return len(pods) > 0
	})
	return pods[len(pods)-1]
}

// node names the node that runs the S3 server, and so certainly takes pods.
func (c *Cluster) node() string {
	return c.kubectl("get", "-n", fixtures, "pod/s3", "-o", "jsonpath={.spec.nodeName}")
}
