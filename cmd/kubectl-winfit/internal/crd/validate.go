// Package crd checks a policy file as an API server would, with the CRD's own
// schema and CEL rules, so that the plugin needs no second copy of them.
package crd

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/policy/v1alpha1"
)

//go:embed winfit.io_runtimeclasspolicies.yaml
var definition []byte

// Decode reads a RuntimeClassPolicy in JSON, and fills in its defaults.
func Decode(ctx context.Context, document []byte) (*v1alpha1.RuntimeClassPolicy, error) {
	props, structural, err := load()
	if err != nil {
		return nil, err
	}
	var object unstructured.Unstructured
	if err := object.UnmarshalJSON(document); err != nil {
		return nil, err
	}
	if object.GetName() != v1alpha1.PolicyName {
		return nil, fmt.Errorf("the policy's metadata.name must be %q; use spec.rules to treat some pods differently", v1alpha1.PolicyName)
	}
	delete(object.Object, "status")
	if unknown := pruning.PruneWithOptions(object.Object, structural, true, schema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}); len(unknown) > 0 {
		return nil, fmt.Errorf("the policy has no field %s; check its spelling, letter case and indentation", strings.Join(unknown, " or "))
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, structural)
	defaulting.Default(object.Object, structural)

	validator, _, err := validation.NewSchemaValidator(props)
	if err != nil {
		return nil, err
	}
	faults := append(validation.ValidateCustomResource(nil, object.Object, validator), listtype.ValidateListSetsAndMaps(nil, structural, object.Object)...)
	if len(faults) == 0 {
		faults, _ = cel.NewValidator(structural, true, celconfig.PerCallLimit).Validate(ctx, nil, structural, object.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	if len(faults) > 0 {
		return nil, fmt.Errorf("the policy is invalid: %w", faults.ToAggregate())
	}
	var policy v1alpha1.RuntimeClassPolicy
	return &policy, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &policy)
}

func load() (*apiextensions.JSONSchemaProps, *schema.Structural, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(definition, &crd); err != nil {
		return nil, nil, err
	}
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
		return nil, nil, err
	}
	structural, err := schema.NewStructural(&props)
	return &props, structural, err
}
