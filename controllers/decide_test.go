package controllers

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/controllers/clustertest"
)

// scene is a job whose attempt has one scheduled pod, all created at its start.
type scene struct {
	start   time.Time
	elapsed time.Duration
	owner   *v1alpha1.WatermarkJob
	jobs    []batchv1.Job
	pods    []corev1.Pod
	warning *warning
	refusal error
}

func newScene(config *Config) *scene {
	s := &scene{start: time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC), owner: clustertest.NewJob("team", "release")}
	s.owner.UID = "owner"
	job := newJob(s.owner, config)
	job.Name, job.UID, job.CreationTimestamp = attemptName(s.owner), "job", metav1.NewTime(s.start)
	s.jobs = []batchv1.Job{*job}
	s.pods = []corev1.Pod{{
		ObjectMeta: metav1.ObjectMeta{
			Name: "pod", UID: "pod", CreationTimestamp: job.CreationTimestamp,
			OwnerReferences: []metav1.OwnerReference{{UID: job.UID, Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: "node"},
		Status: corev1.PodStatus{Phase: corev1.PodPending, StartTime: &job.CreationTimestamp},
	}}
	return s
}

func (s *scene) decide(config *Config) plan {
	o := newObservation(s.start.Add(s.elapsed), s.owner, s.jobs, s.pods)
	o.warning, o.refusal = s.warning, s.refusal
	return decide(o, config)
}

func (s *scene) succeed() {
	s.pods[0].Status = clustertest.Exited(0, v1alpha1.Summary{
		RunID: s.owner.RunID(), Metrics: &v1alpha1.Metrics{WPR: new(100.0), TMR: new(100.0), SR: new(100.0), Prompts: 200},
	})
}

func (s *scene) trainer(state corev1.ContainerState) {
	s.pods[0].Status.ContainerStatuses = []corev1.ContainerStatus{{Name: trainerContainer, State: state}}
}

func (s *scene) endJob(kind batchv1.JobConditionType, reason string) {
	s.jobs[0].Status.Conditions = []batchv1.JobCondition{{Type: kind, Status: corev1.ConditionTrue, Reason: reason}}
}

// These are the races and the slow clocks that a test on a cluster cannot arrange.
func TestDecide(t *testing.T) {
	config := &Config{PollInterval: time.Second}
	isRunning := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	pulling := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
	killed := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled"}}
	noKey := &warning{"FailedMount", `MountVolume.SetUp failed: references non-existent secret key: trigger`}
	stored := func(s *scene) { s.owner.Status = s.decide(config).status }
	oldPod := func(s *scene, grace time.Duration) {
		s.trainer(isRunning)
		s.jobs, s.pods[0].DeletionTimestamp = nil, new(metav1.NewTime(s.start.Add(grace)))
	}
	for name, c := range map[string]struct {
		arrange func(*scene)
		want    string
	}{
		"a failed pull may cure itself": {func(s *scene) { s.trainer(pulling) }, "Reconciling ImagePullFailed"},
		"but not after minutes": {func(s *scene) {
			s.trainer(pulling)
			s.elapsed = patience
		}, "Stalled ImagePullFailed"},
		"a Secret may be on its way": {func(s *scene) { s.warning = noKey }, "Reconciling SecretMissing"},
		"a Secret that stays away": {func(s *scene) {
			s.warning, s.elapsed = noKey, patience
		}, "Stalled SecretMissing"},
		"a quota is a queue, however long": {func(s *scene) {
			s.pods, s.warning, s.elapsed = nil, &warning{"FailedCreate", "exceeded quota: team"}, 24*time.Hour
		}, "Reconciling QuotaExceeded"},
		"a quota that the pod can never meet": {func(s *scene) {
			s.pods, s.warning, s.elapsed = nil, &warning{"FailedCreate", "failed quota: must specify cpu"}, patience
		}, "Stalled PodRefused"},
		"a webhook that is down": {func(s *scene) {
			s.jobs, s.pods, s.refusal = nil, nil, errors.New("failed calling webhook")
		}, "Reconciling JobRefused"},
		"the Job's end is seen before its pod's": {func(s *scene) {
			s.trainer(isRunning)
			s.endJob(batchv1.JobComplete, "")
		}, "Reconciling Running"},
		"retries used up, and the pods cleaned away": {func(s *scene) {
			s.pods = nil
			s.endJob(batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded)
		}, "Stalled TrainerError"},
		"success with no summary": {func(s *scene) {
			s.succeed()
			s.pods[0].Status.ContainerStatuses[0].State.Terminated.Message = "{"
		}, "Stalled TrainerError"},
		"the summary of another run": {func(s *scene) {
			s.owner.Spec.Rerun = "other"
			s.succeed()
			s.owner.Spec.Rerun = ""
		}, "Stalled TrainerError"},
		"a pod that only wears our labels": {func(s *scene) {
			s.succeed()
			s.pods[0].OwnerReferences = nil
		}, "Reconciling Pending"},
		"a result beats a suspension": {func(s *scene) { s.succeed(); s.owner.Spec.Suspend = true }, "Ready Accepted"},
		"a pod about to end by itself keeps its logs": {func(s *scene) {
			s.succeed()
			s.pods[0].Status.Phase = corev1.PodRunning
			stored(s)
		}, "Ready Accepted"},
		"an OOM kill is stored first": {func(s *scene) {
			s.trainer(killed)
		}, "Stalled OOMKilled"},
		"and only then is its Job stopped": {func(s *scene) {
			s.trainer(killed)
			stored(s)
		}, "Stalled OOMKilled, remove job"},
		"an upgrade spares a running trainer": {func(s *scene) {
			s.trainer(isRunning)
			s.jobs[0].Annotations[annotationConfig] = "older"
		}, "Reconciling Running"},
		"an old pod gets its grace period": {func(s *scene) { oldPod(s, time.Minute) }, "Reconciling Pending"},
		"but one on a lost node no more":   {func(s *scene) { oldPod(s, -time.Minute) }, "Reconciling Pending, launch"},
		"a gate tightened again stops the publishing": {func(s *scene) {
			stored(s)
			s.owner.Status.Metrics = &v1alpha1.Metrics{WPR: new(10.0)}
		}, "Stalled AcceptanceMissed, remove job"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(config)
			c.arrange(s)
			before := s.owner.DeepCopy()
			p := s.decide(config)
			now := stateOf(&p.status)
			got := []string{now.condition + " " + now.reason}
			for _, object := range p.remove {
				got = append(got, "remove "+string(object.GetUID()))
			}
			if p.launch {
				got = append(got, "launch")
			}
			assert.Equal(t, c.want, strings.Join(got, ", "), now.message)
			assert.Equal(t, before, s.owner)

			s.owner.Status, s.elapsed = p.status, s.elapsed+time.Second
			assert.Equal(t, p.status, s.decide(config).status, "a second look at the same facts must write nothing")
		})
	}
}
