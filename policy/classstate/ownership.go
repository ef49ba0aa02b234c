package classstate

import (
	"encoding/json"
	"slices"

	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// fieldManager is the name that the API server takes from the manager's user agent.
const fieldManager = "winfit"

// IsManaged reports whether a class has winfit's label: winfit created it, or an admin handed it over.
func IsManaged(class *nodev1.RuntimeClass) bool {
	return class.Labels[v1alpha1.ManagedByLabel] == v1alpha1.ManagedBy
}

// IsOwn reports whether winfit created a class, and so may overwrite and retire it.
func IsOwn(class *nodev1.RuntimeClass) bool {
	if !IsManaged(class) {
		return false
	}
	if class.Annotations[v1alpha1.CreatedAsAnnotation] == class.Name {
		return true
	}
	// Earlier releases wrote no annotation. A handler cannot change, so its manager is the class's creator.
	return slices.Equal(managersOfHandler(class), []string{fieldManager})
}

func managersOfHandler(class *nodev1.RuntimeClass) (managers []string) {
	for _, entry := range class.ManagedFields {
		var fields struct {
			Handler json.RawMessage `json:"f:handler"`
		}
		if entry.FieldsV1 == nil || json.Unmarshal(entry.FieldsV1.GetRawBytes(), &fields) != nil {
			continue
		}
		if fields.Handler != nil {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// LossOf returns what a class has that it would not have if a Spec were written to it.
func LossOf(class *nodev1.RuntimeClass, want Spec) (loss reason.ClassLoss) {
	if class.Handler != want.Handler {
		loss.Handler = class.Handler
	}
	scheduling := schedulingOf(class)
	for key, value := range scheduling.NodeSelector {
		if wanted, ok := want.NodeSelector[key]; !ok || wanted != value {
			loss.NodeSelector = labels.Merge(loss.NodeSelector, labels.Set{key: value})
		}
	}
	for _, toleration := range scheduling.Tolerations {
		if !podspec.AnyCovers(want.Tolerations, toleration) {
			loss.Tolerations = append(loss.Tolerations, toleration)
		}
	}
	for name, amount := range overheadOf(class) {
		if !amount.Equal(want.Overhead[name]) {
			loss.Overhead = append(loss.Overhead, name)
		}
	}
	slices.Sort(loss.Overhead)
	return loss
}
