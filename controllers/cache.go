package controllers

import (
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"quantmark.io/quantmark/api/v1alpha1"
)

// ownObjectsOnly limits a cache to the operator's own Jobs and pods, and those to the fields that it reads.
// Nothing cached is ever written back but a WatermarkJob's status.
func ownObjectsOnly(options cache.Options) (cache.Options, error) {
	owned, err := labels.NewRequirement(labelOwnerUID, selection.Exists, nil)
	if err != nil {
		return options, err
	}
	own := cache.ByObject{Label: labels.NewSelector().Add(*owned)}
	options.ByObject = map[client.Object]cache.ByObject{&batchv1.Job{}: own, &corev1.Pod{}: own}
	options.DefaultTransform = trim
	return options, nil
}

func trim(object any) (any, error) {
	switch object := object.(type) {
	case *v1alpha1.WatermarkJob:
		object.ManagedFields, object.Annotations = nil, nil
	case *batchv1.Job:
		trimChild(&object.ObjectMeta)
		object.Spec = batchv1.JobSpec{Suspend: object.Spec.Suspend}
	case *corev1.Pod:
		trimChild(&object.ObjectMeta)
		spec := corev1.PodSpec{NodeName: object.Spec.NodeName, ActiveDeadlineSeconds: object.Spec.ActiveDeadlineSeconds}
		for _, container := range object.Spec.Containers {
			if container.Name == trainerContainer {
				spec.Containers = []corev1.Container{{
					Name:      container.Name,
					Resources: corev1.ResourceRequirements{Limits: container.Resources.Limits},
				}}
			}
		}
		object.Spec = spec
		trimPodStatus(&object.Status)
	}
	return object, nil
}

func trimPodStatus(status *corev1.PodStatus) {
	states := func(containers []corev1.ContainerStatus) []corev1.ContainerStatus {
		for i, c := range containers {
			containers[i] = corev1.ContainerStatus{Name: c.Name, Image: c.Image, State: c.State}
		}
		return containers
	}
	*status = corev1.PodStatus{
		Phase: status.Phase, Reason: status.Reason, Message: status.Message,
		PodIP: status.PodIP, StartTime: status.StartTime,
		Conditions: slices.Clone(slices.DeleteFunc(status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type != corev1.PodScheduled && c.Type != corev1.DisruptionTarget
		})),
		InitContainerStatuses: states(status.InitContainerStatuses),
		ContainerStatuses:     states(status.ContainerStatuses),
	}
}

func trimChild(object *metav1.ObjectMeta) {
	object.ManagedFields = nil
	object.Labels = map[string]string{labelOwnerUID: object.Labels[labelOwnerUID]}
	object.Annotations = map[string]string{
		keyOwner:         object.Annotations[keyOwner],
		annotationConfig: object.Annotations[annotationConfig],
	}
}
