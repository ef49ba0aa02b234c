package classstate_test

import (
	"testing"

	. "github.com/onsi/gomega"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestAClassIsWinfitsOwnOnlyIfItCreatedIt(t *testing.T) {
	const (
		label   = "labels: {app.kubernetes.io/managed-by: winfit}, "
		handler = `fieldsV1: {"f:handler": {}}`
	)
	for metadata, isOwn := range map[string]bool{
		label + "annotations: {winfit.io/created-as: a}":                                                               true,
		label + "managedFields: [{manager: winfit, " + handler + "}, {manager: kubectl-label}]":                        true,
		label + "annotations: {winfit.io/created-as: original}":                                                        false,
		label + "managedFields: [{manager: helm, " + handler + `}, {manager: winfit, fieldsV1: {"f:scheduling": {}}}]`: false,
		label + "managedFields: [{manager: winfit, " + handler + "}, {manager: helm, " + handler + "}]":                false,
		label:                                    false,
		"annotations: {winfit.io/created-as: a}": false,
	} {
		class := Overlay(&nodev1.RuntimeClass{}, "metadata: {name: a, "+metadata+"}")
		NewWithT(t).Expect(classstate.IsOwn(class)).To(Equal(isOwn), metadata)
		_, isMarked := classstate.AnnotationsFor(class)[v1alpha1.CreatedAsAnnotation]
		NewWithT(t).Expect(isMarked).To(Equal(isOwn || class.Annotations != nil), metadata)
	}
}
