package controllers

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
)

// Config is what the admin decides for every job.
type Config struct {
	// CPUImage runs the pods that ask for no GPU, and CUDAImage the others.
	CPUImage, CUDAImage string
	ImagePullPolicy     corev1.PullPolicy
	PodDefaults         PodDefaults
	// AllowedServiceAccounts are the accounts that a job may name beside the default one. Each is NAME or
	// NAMESPACE/NAME, where * stands for any run of characters.
	AllowedServiceAccounts []string
	// BackoffLimit is how many failed pods an attempt replaces. Disruptions do not count.
	BackoffLimit int32
	// FinishedJobTTL is how long a finished Job stays, and with it the trainer's logs.
	FinishedJobTTL time.Duration
	// ProgressPort is where trainers serve their progress.
	ProgressPort int
	// PollInterval is how often running pods are asked for progress, and waiting ones looked into.
	PollInterval time.Duration
	// Workers is how many WatermarkJobs are reconciled at once.
	Workers int
	// Metrics is where the operator registers its series.
	Metrics prometheus.Registerer
}

// PodDefaults fill in a job's spec.pod, and add what only an admin may set.
type PodDefaults struct {
	v1alpha1.Pod `json:",inline"`

	// Env is the trainer's environment, for HTTPS_PROXY and the like.
	Env []corev1.EnvVar `json:"env,omitempty"`
	// SecurityContext replaces the pod's, for clusters that assign user and group ids themselves.
	SecurityContext *corev1.PodSecurityContext `json:"securityContext,omitempty"`
	// TerminationGracePeriodSeconds is how long a trainer has to write its checkpoint when it is stopped.
	TerminationGracePeriodSeconds *int64 `json:"terminationGracePeriodSeconds,omitempty"`
}

// ParsePodDefaults reads YAML, and refuses a field that it does not know.
func ParsePodDefaults(text []byte) (PodDefaults, error) {
	var defaults PodDefaults
	err := yaml.UnmarshalStrict(text, &defaults)
	return defaults, err
}

// Validate reports every setting that cannot work.
func (c *Config) Validate() error {
	var faults []error
	check := func(ok bool, format string, args ...any) {
		if !ok {
			faults = append(faults, fmt.Errorf(format, args...))
		}
	}
	check(c.CPUImage != "" && c.CUDAImage != "", "both the CPU and the CUDA image must be named")
	check(slices.Contains([]corev1.PullPolicy{"", corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever},
		c.ImagePullPolicy), "image pull policy %q is none of Always, IfNotPresent and Never", c.ImagePullPolicy)
	check(c.BackoffLimit >= 0, "the backoff limit must not be negative")
	check(c.FinishedJobTTL >= time.Minute, "a finished Job must stay a minute or more, so that its pod can be read")
	check(c.ProgressPort >= 1024 && c.ProgressPort <= 65535, "the progress port must be from 1024 to 65535")
	check(c.PollInterval > 0, "the poll interval must be positive")
	check(c.Workers > 0, "there must be a worker")
	check(c.PodDefaults.Scratch.StorageClassName == "" || c.PodDefaults.Scratch.Size != nil,
		"the pod defaults' scratch.storageClassName needs scratch.size")
	for _, pattern := range c.AllowedServiceAccounts {
		_, err := path.Match(pattern, "")
		check(err == nil, "allowed service account %q is not a valid pattern", pattern)
	}
	return errors.Join(faults...)
}

func (c *Config) allowsServiceAccount(namespace, name string) bool {
	if name == "" || name == cmp.Or(c.PodDefaults.ServiceAccountName, "default") {
		return true
	}
	return slices.ContainsFunc(c.AllowedServiceAccounts, func(pattern string) bool {
		anywhere, _ := path.Match(pattern, name)
		here, _ := path.Match(pattern, namespace+"/"+name)
		return anywhere || here
	})
}

// fingerprint changes with any setting that shapes a pod.
func (c *Config) fingerprint() string {
	return shortHash(c.CPUImage, c.CUDAImage, c.ImagePullPolicy, c.PodDefaults)
}

// under lays a job's pod over the defaults: its values win, key by key, and lists add up.
func (d *PodDefaults) under(pod v1alpha1.Pod) v1alpha1.Pod {
	return v1alpha1.Pod{
		Resources: mergeResources(builtinResources, mergeResources(d.Resources, pod.Resources)),
		Scratch: v1alpha1.Scratch{
			Size:             cmp.Or(pod.Scratch.Size, d.Scratch.Size),
			StorageClassName: cmp.Or(pod.Scratch.StorageClassName, d.Scratch.StorageClassName),
		},
		ServiceAccountName: cmp.Or(pod.ServiceAccountName, d.ServiceAccountName),
		Labels:             merge(d.Labels, pod.Labels),
		Annotations:        merge(d.Annotations, pod.Annotations),
		NodeSelector:       merge(d.NodeSelector, pod.NodeSelector),
		NodeAffinity:       cmp.Or(pod.NodeAffinity, d.NodeAffinity),
		Tolerations:        slices.Concat(d.Tolerations, pod.Tolerations),
		PriorityClassName:  cmp.Or(pod.PriorityClassName, d.PriorityClassName),
		RuntimeClassName:   cmp.Or(pod.RuntimeClassName, d.RuntimeClassName),
		ImagePullSecrets:   slices.Concat(d.ImagePullSecrets, pod.ImagePullSecrets),
	}
}

// merge returns a new map, in which later layers win.
func merge[M ~map[K]V, K comparable, V any](layers ...M) M {
	merged := M{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}
