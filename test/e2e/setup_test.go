//go:build e2e

package e2e_test

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"quantmark.io/quantmark/api/v1alpha1"
)

func (c *Cluster) TestMissingSecretIsNamedAndClears() {
	job := c.tinyJob()
	job.Spec.S3.CredentialsSecretRef.Name = "late"
	c.Contains(c.await(c.create(job), v1alpha1.ReasonSecretMissing), `"late"`)

	c.createS3Secret("late")
	c.awaitReady(job)
}

func (c *Cluster) TestUnpullableImageIsNamedAndClears() {
	image := c.s3Address + "/missing:v1" // a server of our own, which is no registry
	c.installChart("--set=images.trainerCPU=" + image)
	defer c.installChart()
	job := c.create(c.tinyJob())
	c.Contains(c.await(job, v1alpha1.ReasonImagePullFailed), image)

	c.installChart()
	c.awaitReady(job)
}

func (c *Cluster) TestPodThatFindsNoGPUNeverFallsBack() {
	job := c.tinyJob()
	limit(job, "nvidia.com/gpu", "1")
	c.Contains(c.await(c.create(job), v1alpha1.ReasonUnschedulable), "nvidia.com/gpu")

	// The node now claims a GPU that it does not have.
	setGPUs := func(count string) {
		c.kubectl("patch", "node", c.node(), "--subresource=status", "--type=merge", "-p",
			"status: {capacity: {nvidia.com/gpu: "+count+"}, allocatable: {nvidia.com/gpu: "+count+"}}")
	}
	setGPUs(`"1"`)
	defer setGPUs("null")
	c.Contains(c.awaitStalled(job, v1alpha1.ReasonNoGPU), "GPU")

	c.edit(job, func() { limit(job, "nvidia.com/gpu", "0") })
	c.awaitReady(job)
}

func (c *Cluster) TestSidecarDoesNotOutliveTheRun() {
	policy, err := c.client.RESTMapper().RESTMapping(
		schema.GroupKind{Group: "admissionregistration.k8s.io", Kind: "MutatingAdmissionPolicy"})
	c.Require().NoError(err, "create the cluster from hack/cluster/kind.yaml")
	c.apply("sidecar.yaml", "$API_VERSION", policy.GroupVersionKind.GroupVersion().String())
	c.until("the policy to take effect", func() bool {
		printed, _ := c.command("kubectl", "create", "-f", "testdata/probe.yaml", "--dry-run=server",
			"-o", "jsonpath={.spec.containers[0].name}").Output() // it is refused while the policy loads
		return string(printed) == "sidecar"
	})

	job := c.create(c.tinyJob())
	c.Require().Len(c.trainerPod().Spec.Containers, 2)
	c.awaitReady(job)
	c.until("the pod to give up its resources", func() bool {
		return !slices.ContainsFunc(c.pods(c.namespace), func(pod corev1.Pod) bool {
			return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
		})
	})
	c.awaitReady(job)
}

// The operator and every trainer of this suite run in such namespaces. That proves something only if they refuse pods.
func (c *Cluster) TestNamespacesEnforceRestrictedPodSecurity() {
	for _, namespace := range []string{system, c.namespace} {
		printed, err := c.command("kubectl", "run", "plain", "-n", namespace, "--image=plain", "--dry-run=server").
			CombinedOutput()
		c.Require().Error(err)
		c.Contains(string(printed), `violates PodSecurity "restricted`)
	}
}
