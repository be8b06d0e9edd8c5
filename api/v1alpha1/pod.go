package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// The rules in this file refuse what the schemas of Kubernetes' own types let through and Go cannot decode: an int32
// that overflows, a quantity such as 1e1.5. One such object would stop the operator from listing any job.

// Pod shapes the trainer's pod. The admin's defaults fill in what it leaves out. It has no image, command,
// environment or volumes, since those would let a job's author read any Secret of the namespace.
type Pod struct {
	// Resources are the trainer's. It gets one nvidia.com/gpu unless they name a GPU; 0 trains on the CPU. A job
	// that trains nothing gets none.
	// +optional
	Resources Resources `json:"resources,omitzero"`

	// Scratch is the volume that holds the downloaded model and the artifacts before they are published.
	// +optional
	Scratch Scratch `json:"scratch,omitzero"`

	// ServiceAccountName is the identity that the pod shows to S3. It must be one that the admin allows.
	// +optional
	ServiceAccountName ObjectName `json:"serviceAccountName,omitempty"`

	// Labels go on the Job and its pods. kueue.x-k8s.io/queue-name, here or on the WatermarkJob, queues it in Kueue.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations go on the pods.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// NodeSelector limits the pod to nodes with these labels.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// NodeAffinity is the pod's node affinity.
	// +kubebuilder:validation:XValidation:rule="!has(self.preferredDuringSchedulingIgnoredDuringExecution) || self.preferredDuringSchedulingIgnoredDuringExecution.all(term, term.weight >= 1 && term.weight <= 100)",message="a weight must be from 1 to 100"
	// +optional
	NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity,omitempty"`

	// Tolerations are added to the admin's.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// PriorityClassName is the pod's priority class.
	// +optional
	PriorityClassName ObjectName `json:"priorityClassName,omitempty"`

	// RuntimeClassName is the pod's runtime class, for clusters whose GPUs need one.
	// +optional
	RuntimeClassName ObjectName `json:"runtimeClassName,omitempty"`

	// ImagePullSecrets are added to the admin's.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	ImagePullSecrets []SecretRef `json:"imagePullSecrets,omitempty"`
}

// Resources are a container's requests and limits. Naming a resource in either drops the admin's default from both.
type Resources struct {
	// Requests are what the scheduler reserves.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(name, type(self[name]) == int || !self[name].matches('[eE]'))",message="write a quantity with a suffix such as Gi, not an exponent"
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`

	// Limits are what the trainer may use.
	// +kubebuilder:validation:MaxProperties=16
	// +kubebuilder:validation:XValidation:rule="self.all(name, type(self[name]) == int || !self[name].matches('[eE]'))",message="write a quantity with a suffix such as Gi, not an exponent"
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// Scratch is a volume that lives as long as its pod.
// +kubebuilder:validation:XValidation:rule="has(self.size) || !has(self.storageClassName)",fieldPath=".size",message="is needed with storageClassName"
type Scratch struct {
	// Size is the volume's size. On the node's disk it is also requested as ephemeral storage.
	// +kubebuilder:validation:XValidation:rule="type(self) == int || !self.matches('[eE]')",message="write a quantity with a suffix such as Gi, not an exponent"
	// +optional
	Size *resource.Quantity `json:"size,omitempty"`

	// StorageClassName takes the volume from that class and not from the node's disk.
	// +optional
	StorageClassName ObjectName `json:"storageClassName,omitempty"`
}
