package controllers

import (
	"cmp"
	"fmt"
	"math"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quantmark.io/quantmark/api/v1alpha1"
)

const (
	// trainerGroup is the group of the images' user. As fsGroup it lets the trainer write to a claim.
	trainerGroup = 65532
	// defaultGraceSeconds is time enough to upload a large model's checkpoint; Kubernetes' own 30 is not.
	defaultGraceSeconds = 120
)

// newJob builds the Job of one attempt.
func newJob(owner *v1alpha1.WatermarkJob, config *Config) *batchv1.Job {
	asked := owner.Spec.Pod
	asked.Labels = merge(kueueLabels(owner), asked.Labels)
	if !owner.Spec.Trains() {
		asked.Resources = mergeResources(noGPU, asked.Resources)
	}
	pod := config.PodDefaults.under(asked)
	labels := merge(pod.Labels, map[string]string{
		"app.kubernetes.io/name":       "quantmark-trainer",
		"app.kubernetes.io/managed-by": "quantmark-operator",
		labelOwnerUID:                  string(owner.UID),
		keyOwner:                       nameStem(owner.Name),
		labelRunID:                     owner.RunID(),
	})
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name:        attemptName(owner),
			Namespace:   owner.Namespace,
			Labels:      labels,
			Annotations: map[string]string{keyOwner: owner.Name, annotationConfig: config.fingerprint()},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind,
				Name: owner.Name, UID: owner.UID, Controller: new(true),
			}},
		},
		Spec: batchv1.JobSpec{
			BackoffLimit:            new(config.BackoffLimit),
			TTLSecondsAfterFinished: new(int32(min(config.FinishedJobTTL.Seconds(), math.MaxInt32))),
			PodFailurePolicy:        failurePolicy(),
			// A replacement that waits for the old pod to end finds its last checkpoint.
			PodReplacementPolicy: new(batchv1.Failed),
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels: labels,
					Annotations: merge(pod.Annotations, map[string]string{
						keyOwner:           owner.Name,
						annotationManifest: trainerManifest(owner),
						"kubectl.kubernetes.io/default-container": trainerContainer,
					}),
				},
				Spec: podSpec(owner, pod, config),
			},
		},
	}
}

func failurePolicy() *batchv1.PodFailurePolicy {
	return &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
		Action: batchv1.PodFailurePolicyActionFailJob,
		OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
			ContainerName: new(trainerContainer),
			Operator:      batchv1.PodFailurePolicyOnExitCodesOpIn,
			Values:        []int32{v1alpha1.ExitBadInput, v1alpha1.ExitAcceptanceMissed},
		},
	}, {
		Action: batchv1.PodFailurePolicyActionIgnore,
		OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{
			{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue},
		},
	}}}
}

// trainerManifest reaches the pod as a file, since Kubernetes would expand $(VAR) in an argument or a variable.
func trainerManifest(owner *v1alpha1.WatermarkJob) string {
	manifest := v1alpha1.WatermarkJob{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: owner.Name, Namespace: owner.Namespace},
		Spec:       owner.Spec,
	}
	manifest.Spec.Pod = v1alpha1.Pod{}
	return string(mustJSON(manifest))
}

func podSpec(owner *v1alpha1.WatermarkJob, pod v1alpha1.Pod, config *Config) corev1.PodSpec {
	volumes := trainerVolumes(&owner.Spec, pod.Scratch)
	grace := cmp.Or(config.PodDefaults.TerminationGracePeriodSeconds, new(int64(defaultGraceSeconds)))
	spec := corev1.PodSpec{
		Containers:                    []corev1.Container{trainer(pod, volumes.mounts, config)},
		Volumes:                       volumes.volumes,
		RestartPolicy:                 corev1.RestartPolicyNever,
		TerminationGracePeriodSeconds: grace,
		ServiceAccountName:            pod.ServiceAccountName,
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		NodeSelector:                  pod.NodeSelector,
		Tolerations:                   pod.Tolerations,
		PriorityClassName:             pod.PriorityClassName,
		SecurityContext: cmp.Or(config.PodDefaults.SecurityContext, &corev1.PodSecurityContext{
			FSGroup:             new(int64(trainerGroup)),
			FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		}),
	}
	if owner.Spec.DeadlineSeconds > 0 {
		// The pod's deadline runs from when a node takes it. The Job's would also count the wait for a GPU.
		spec.ActiveDeadlineSeconds = new(int64(owner.Spec.DeadlineSeconds))
	}
	if pod.NodeAffinity != nil {
		spec.Affinity = &corev1.Affinity{NodeAffinity: pod.NodeAffinity}
	}
	if pod.RuntimeClassName != "" {
		spec.RuntimeClassName = &pod.RuntimeClassName
	}
	for _, secret := range pod.ImagePullSecrets {
		spec.ImagePullSecrets = append(spec.ImagePullSecrets, corev1.LocalObjectReference(secret))
	}
	return spec
}

func trainer(pod v1alpha1.Pod, mounts []corev1.VolumeMount, config *Config) corev1.Container {
	resources, hasGPU := trainerResources(pod)
	image, device := config.CPUImage, "cpu"
	if hasGPU {
		image, device = config.CUDAImage, "gpu"
	}
	return corev1.Container{
		Name:            trainerContainer,
		Image:           image,
		ImagePullPolicy: config.ImagePullPolicy,
		Args: []string{
			"run", "-f", manifestDir + "/" + manifestFile,
			"--secrets-dir", secretsDir,
			"--claims-dir", claimsDir,
			"--scratch", scratchDir,
			"--termination-log", corev1.TerminationMessagePathDefault,
			"--progress-addr", fmt.Sprintf(":%d", config.ProgressPort),
			"--device", device,
		},
		Env:          append([]corev1.EnvVar{{Name: "TMPDIR", Value: tempDir}}, config.PodDefaults.Env...),
		Ports:        []corev1.ContainerPort{{Name: progressPortName, ContainerPort: int32(config.ProgressPort)}},
		Resources:    resources,
		VolumeMounts: mounts,
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot:             new(true),
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
}
