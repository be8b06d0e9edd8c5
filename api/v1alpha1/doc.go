// Package v1alpha1 defines the WatermarkJob, the ids of its runs, and what a trainer pod tells the operator.
//
// +kubebuilder:object:generate=true
// +groupName=quantmark.io
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a WatermarkJob.
const Kind = "WatermarkJob"

// GroupVersion is the API group and version of this package.
var GroupVersion = schema.GroupVersion{Group: "quantmark.io", Version: "v1alpha1"}

// AddToScheme registers the types of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &WatermarkJob{}, &WatermarkJobList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
