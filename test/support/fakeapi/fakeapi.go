// Package fakeapi keeps objects in memory, for tests that move a controller's clock. Others use a real API server.
package fakeapi

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
)

// Policy returns one as it is stored, with a spec written in YAML.
func Policy(spec string) *v1alpha1.RuntimeClassPolicy {
	return &v1alpha1.RuntimeClassPolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName, UID: "policy", Generation: 1}, Spec: *fixture.Spec(spec)}
}

// New returns a client that holds a policy.
func New(policy *v1alpha1.RuntimeClassPolicy) client.WithWatch {
	scheme := runtime.NewScheme()
	fixture.Must(scheme, errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	// The default tracker manages fields, which takes most of a test's time.
	tracker := clienttesting.NewObjectTracker(scheme, clientgoscheme.Codecs.UniversalDecoder())
	return fake.NewClientBuilder().WithScheme(scheme).WithObjectTracker(tracker).WithObjects(policy.DeepCopy()).WithStatusSubresource(policy).Build()
}
