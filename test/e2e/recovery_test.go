//go:build e2e

package e2e_test

import (
	"regexp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/trainer/store"
)

// slowJob is a tiny job with so little CPU that a test can catch it in the middle of training.
func (c *Cluster) slowJob() *v1alpha1.WatermarkJob {
	job := c.tinyJob()
	limit(job, corev1.ResourceCPU, "100m")
	return job
}

// awaitTraining returns a step of training that status shows to be done.
func (c *Cluster) awaitTraining(job *v1alpha1.WatermarkJob) int {
	c.T().Helper()
	c.watch(job, "training", func() bool {
		progress := job.Status.Progress
		return progress != nil && progress.Stage == "Plant" && progress.Step > 0
	})
	return int(job.Status.Progress.Step)
}

// assertResumed checks that the newest pod began training later than that step.
func (c *Cluster) assertResumed(step int) {
	c.T().Helper()
	log := c.kubectl("logs", c.trainerPod().Name)
	found := regexp.MustCompile(`Plant +step (\d+)`).FindStringSubmatch(log)
	c.Require().NotNil(found, log)
	first, err := strconv.Atoi(found[1])
	c.Require().NoError(err)
	c.Greater(first, step, log)
	c.T().Logf("stopped after step %d or later, and resumed with step %d", step, first)
}

// evict drains a node of one Job's pods, and then lets it take pods again.
func (c *Cluster) evict(node, jobName string) {
	defer c.kubectl("uncordon", node)
	c.kubectl("drain", node, "--pod-selector=batch.kubernetes.io/job-name="+jobName, "--delete-emptydir-data", timeout)
}

// The chart is installed with a backoff limit of 0, so the run would end here if the eviction counted as a failure.
func (c *Cluster) TestEvictedPodIsReplacedAndResumes() {
	job := c.create(c.slowJob())
	step := c.awaitTraining(job)
	evicted, attempt := c.trainerPod(), job.Status.Attempt.JobName
	c.evict(evicted.Spec.NodeName, attempt)

	c.awaitReady(job)
	c.NotEqual(evicted.UID, c.trainerPod().UID)
	c.Equal(attempt, job.Status.Attempt.JobName)
	c.Equal("0/", c.kubectl("get", "job", attempt, "-o", "jsonpath={.spec.backoffLimit}/{.status.failed}"))
	c.assertResumed(step)
}

func (c *Cluster) TestOOMKillNamesTheLimitAndRaisingItCarriesOn() {
	job := c.slowJob()
	limit(job, corev1.ResourceMemory, "300Mi")
	// With a larger share of a busy core, the trainer would finish before the processes below had had their turn.
	job.Spec.Pod.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1m")}
	step := c.awaitTraining(c.create(job))
	run := job.Status.RunID

	// A kill leaves no time for a checkpoint, so get one first.
	c.edit(job, func() { job.Spec.Suspend = true })
	c.await(job, v1alpha1.ReasonSuspended)
	c.until("the suspended run's pod to go", func() bool { return len(c.pods(c.namespace)) == 0 })
	c.edit(job, func() { job.Spec.Suspend = false })
	c.awaitTraining(job)

	// The trainer cannot foresee these processes, which use up its pod's memory. Each is smaller than the trainer, so
	// it is the trainer that the kernel kills.
	c.kubectl("debug", c.trainerPod().Name, "--image", *busyboxImage, "--image-pull-policy=IfNotPresent",
		"--profile=restricted", "--custom=testdata/nobody.yaml", "--", "sh", "-c",
		"trap exit TERM; for i in $(seq 40); do dd if=/dev/zero bs=7M | sleep inf & done; wait")
	c.Contains(c.awaitStalled(job, v1alpha1.ReasonOOMKilled), "300Mi")

	c.edit(job, func() {
		limit(job, corev1.ResourceMemory, "1Gi")
		limit(job, corev1.ResourceCPU, "1")
	})
	c.awaitReady(job)
	c.Equal(run, job.Status.RunID)
	c.assertResumed(step)
}

func (c *Cluster) TestTooLittleMemoryIsRefusedWithAFigureThatWorks() {
	job := c.tinyJob()
	limit(job, corev1.ResourceMemory, "128Mi")
	message := c.awaitStalled(c.create(job), v1alpha1.ReasonInsufficientResources)
	c.NotContains(c.kubectl("logs", c.trainerPod().Name), "Plant")

	advice := regexp.MustCompile(`ask for (\w+) of memory`).FindStringSubmatch(message)
	c.Require().NotNil(advice, message)
	c.edit(job, func() { limit(job, corev1.ResourceMemory, advice[1]) })
	c.awaitReady(job)
}

func (c *Cluster) TestResultOutlivesTheOperatorAndThePod() {
	// Without its Secret the pod cannot start, let alone finish, before the operator has stopped.
	job := c.tinyJob()
	job.Spec.S3.CredentialsSecretRef.Name = "late"
	c.create(job)
	unread := c.trainerPod()
	c.installChart("--set=operator.replicas=0")
	defer c.installChart()
	c.createS3Secret("late")

	c.kubectl("wait", "job", "--all", "--for=condition=Complete", timeout)
	c.Contains(c.kubectl("logs", unread.Name), "Plant")
	result := func() string {
		text, err := store.ReadAll(c.T().Context(), c.open(job.RunURI()), "result.json")
		c.Require().NoError(err)
		return string(text)
	}
	before := result()
	c.kubectl("delete", "pod", unread.Name)
	c.Empty(c.kubectl("get", "watermarkjob", job.Name, "-o", "jsonpath={.status.metrics}"))

	c.installChart()
	c.awaitReady(job)
	c.NotContains(c.kubectl("logs", c.trainerPod().Name), "Plant")
	c.Equal(before, result())
}

func (c *Cluster) TestDeadlineStopsTheRunAndRaisingItCarriesOn() {
	job := c.tinyJob()
	job.Spec.DeadlineSeconds = 3
	limit(job, corev1.ResourceCPU, "20m")
	c.Contains(c.awaitStalled(c.create(job), v1alpha1.ReasonDeadlineExceeded), "3 seconds")

	c.edit(job, func() { job.Spec.DeadlineSeconds, job.Spec.Pod = 600, v1alpha1.Pod{} })
	c.awaitReady(job)
}
