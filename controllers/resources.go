package controllers

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quantmark.io/quantmark/api/v1alpha1"
)

const resourceGPU corev1.ResourceName = "nvidia.com/gpu"

var (
	builtinResources = v1alpha1.Resources{Limits: corev1.ResourceList{resourceGPU: resource.MustParse("1")}}
	noGPU            = v1alpha1.Resources{Limits: corev1.ResourceList{resourceGPU: resource.MustParse("0")}}
)

// isGPU also holds for MIG slices and time-shared GPUs, which have names of their own.
func isGPU(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), "nvidia.com/")
}

// mergeResources keeps of base only what over does not speak of. A request and its limit go together, or else a
// raised request could end up above a default limit.
func mergeResources(base, over v1alpha1.Resources) v1alpha1.Resources {
	merged := v1alpha1.Resources{Requests: merge(base.Requests), Limits: merge(base.Limits)}
	for name := range merge(over.Requests, over.Limits) {
		replaced := func(other corev1.ResourceName, _ resource.Quantity) bool {
			return other == name || isGPU(other) && isGPU(name)
		}
		maps.DeleteFunc(merged.Requests, replaced)
		maps.DeleteFunc(merged.Limits, replaced)
	}
	maps.Copy(merged.Requests, over.Requests)
	maps.Copy(merged.Limits, over.Limits)
	return merged
}

// trainerResources turns a merged pod's resources into the container's.
func trainerResources(pod v1alpha1.Pod) (resources corev1.ResourceRequirements, hasGPU bool) {
	requests, limits := merge(pod.Resources.Requests), merge(pod.Resources.Limits)
	named := merge(requests, limits)
	for name, quantity := range named {
		switch {
		case !isGPU(name):
		case quantity.IsZero():
			// Even a limit of zero would win the pod a toleration for GPU nodes from ExtendedResourceToleration.
			delete(requests, name)
			delete(limits, name)
		default:
			limits[name] = quantity // Kubernetes refuses a GPU that is only requested.
			hasGPU = true
		}
	}
	_, namesDisk := named[corev1.ResourceEphemeralStorage]
	if onNodeDisk := pod.Scratch.Size != nil && pod.Scratch.StorageClassName == ""; onNodeDisk && !namesDisk {
		requests[corev1.ResourceEphemeralStorage] = *pod.Scratch.Size
	}
	return corev1.ResourceRequirements{Requests: requests, Limits: limits}, hasGPU
}
