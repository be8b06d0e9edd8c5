package manifest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	conversion "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"quantmark.io/quantmark/api/v1alpha1"
	"quantmark.io/quantmark/config/crd"
)

// admission is the CRD in the three forms that an API server holds it in.
type admission struct {
	structure *schema.Structural
	openAPI   validation.SchemaValidator
	rules     *cel.Validator
}

var loadAdmission = sync.OnceValues(func() (*admission, error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(crd.WatermarkJobs, &definition); err != nil {
		return nil, err
	}
	root := definition.Spec.Versions[0].Schema.OpenAPIV3Schema
	delete(root.Properties, "status")
	var props apiextensions.JSONSchemaProps
	err := conversion.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(root, &props, nil)
	if err != nil {
		return nil, err
	}
	structure, err := schema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(&props)
	return &admission{structure, openAPI, cel.NewValidator(structure, true, celconfig.PerCallLimit)}, err
})

// admit takes an object through the steps of a strict create.
func admit(object *unstructured.Unstructured) (*v1alpha1.WatermarkJob, error) {
	if object.GroupVersionKind() != v1alpha1.GroupVersion.WithKind(v1alpha1.Kind) {
		return nil, fmt.Errorf("found apiVersion %q and kind %q; want %s and %s",
			object.GetAPIVersion(), object.GetKind(), v1alpha1.GroupVersion, v1alpha1.Kind)
	}
	a, err := loadAdmission()
	if err != nil {
		return nil, fmt.Errorf("embedded CRD: %w", err)
	}
	delete(object.Object, "status")
	if err := a.refuseUnknownFields(object.Object); err != nil {
		return nil, err
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, a.structure)
	defaulting.Default(object.Object, a.structure)
	if object.GetNamespace() == "" {
		object.SetNamespace(metav1.NamespaceDefault)
	}
	if faults := a.validate(object); len(faults) > 0 {
		slices.SortStableFunc(faults, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
		return nil, faults.ToAggregate()
	}
	job := &v1alpha1.WatermarkJob{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, job); err != nil {
		return nil, err
	}
	return job, nil
}

func (a *admission) refuseUnknownFields(object map[string]any) error {
	_, _, unknown, err := objectmeta.GetObjectMetaWithOptions(object,
		objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return fmt.Errorf("metadata: %w", err)
	}
	unknown = append(unknown, pruning.PruneWithOptions(object, a.structure, true,
		schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	var faults []error
	for _, path := range unknown {
		faults = append(faults, fmt.Errorf("unknown field %q", path))
	}
	return errors.Join(faults...)
}

func (a *admission) validate(object *unstructured.Unstructured) field.ErrorList {
	faults := slices.Concat(
		metavalidation.ValidateObjectMetaAccessor(object, true, metavalidation.NameIsDNSSubdomain,
			field.NewPath("metadata")),
		validation.ValidateCustomResource(nil, object.Object, a.openAPI),
		listtype.ValidateListSetsAndMaps(nil, a.structure, object.Object),
	)
	if len(faults) > 0 {
		return faults // The rules assume that the schema holds.
	}
	faults, _ = a.rules.Validate(context.Background(), nil, a.structure, object.Object, nil,
		celconfig.RuntimeCELCostBudget)
	// The CRD keeps the reason Forbidden for what only a cluster refuses: a path in place of a URI.
	return faults.Filter(field.NewErrorTypeMatcher(field.ErrorTypeForbidden))
}
