// Package cluster gathers what the plugin knows of a cluster, from its API
// server or from files. It only ever reads.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/crd"
	"github.com/winfit/winfit/internal/podfields"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
)

// DefaultNamespace is where winfit runs, unless the user or the cluster says otherwise.
const DefaultNamespace = "winfit-system"

// State is a cluster, as far as winfit reads it.
type State struct {
	// Policy is nil if the cluster has none.
	Policy  *v1alpha1.PolicySpec
	Nodes   []*corev1.Node
	Classes []*nodev1.RuntimeClass
	// Namespace is winfit's own.
	Namespace string
	// Notes are what the user should know about the gaps in all this.
	Notes []string

	namespaces map[string]map[string]string
	// Either api or saved is set.
	api   kubernetes.Interface
	saved []*manifest.Workload
}

// FromFiles reads what kubectl get has saved.
func FromFiles(ctx context.Context, objects []*manifest.Object) (*State, error) {
	s := &State{Namespace: DefaultNamespace, namespaces: map[string]map[string]string{}}
	var err error
	if s.Policy, err = PolicyIn(ctx, objects); err != nil {
		return nil, err
	}
	if s.Nodes, err = decodeAll[corev1.Node](nil, objects, schema.GroupKind{Kind: "Node"}); err != nil {
		return nil, err
	}
	if s.saved, err = manifest.Workloads(objects, corev1.NamespaceDefault); err != nil {
		return nil, err
	}
	if len(s.Nodes) == 0 {
		s.Notes = append(s.Notes, "the --cluster files hold no nodes; save them with: kubectl get nodes -o yaml")
	}
	return s, s.Add(objects)
}

// PolicyIn returns the one policy among some objects, or nil.
func PolicyIn(ctx context.Context, objects []*manifest.Object) (*v1alpha1.PolicySpec, error) {
	var found *v1alpha1.PolicySpec
	for _, object := range objects {
		if object.GroupKind() != (schema.GroupKind{Group: v1alpha1.Group, Kind: v1alpha1.PolicyKind}) {
			continue
		}
		spec, err := decodePolicy(ctx, object)
		if err == nil && found != nil && !equality.Semantic.DeepEqual(found, spec) {
			err = errors.New("this is a second, different policy; keep one, or give the other with --policy")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Origin, err)
		}
		found = spec
	}
	return found, nil
}

// decodePolicy refuses invalid entries in a policy that a person wrote. One that
// a cluster has stored is in force without them, and is read as the manager reads it.
func decodePolicy(ctx context.Context, object *manifest.Object) (*v1alpha1.PolicySpec, error) {
	decoded, err := crd.Decode(ctx, object.JSON)
	if err != nil {
		return nil, err
	}
	if _, err := policy.Compile(&decoded.Spec); err != nil && decoded.UID == "" {
		return nil, fmt.Errorf("the policy is invalid: %w", err)
	}
	return &decoded.Spec, nil
}

// Add takes in the Namespaces and RuntimeClasses among objects that are about to be applied.
func (s *State) Add(objects []*manifest.Object) (err error) {
	for _, object := range objects {
		if object.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) {
			namespace, err := manifest.Decode[podfields.Pod](object)
			if err != nil {
				return err
			}
			s.label(namespace.Metadata.Name, namespace.Metadata.Labels)
		}
	}
	s.Classes, err = decodeAll(s.Classes, objects, schema.GroupKind{Group: nodev1.GroupName, Kind: "RuntimeClass"})
	return err
}

func (s *State) label(namespace string, more map[string]string) {
	s.namespaces[namespace] = labels.Merge(s.namespaceLabels(namespace), more)
}

func (s *State) namespaceLabels(namespace string) map[string]string {
	if known, ok := s.namespaces[namespace]; ok {
		return known
	}
	return map[string]string{corev1.LabelMetadataName: namespace}
}

// decodeAll adds the objects of a kind to a list. Of two with one name, the later wins.
func decodeAll[T any, P interface {
	*T
	GetName() string
}](list []*T, objects []*manifest.Object, kind schema.GroupKind) ([]*T, error) {
	byName := map[string]*T{}
	for _, item := range list {
		byName[P(item).GetName()] = item
	}
	for _, object := range objects {
		if object.GroupKind() == kind {
			item, err := manifest.Decode[T](object)
			if err != nil {
				return nil, err
			}
			if P(item).GetName() == "" {
				return nil, fmt.Errorf("%s: the %s has no metadata.name", object.Origin, kind.Kind)
			}
			byName[P(item).GetName()] = item
		}
	}
	all := make([]*T, 0, len(byName))
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		all = append(all, byName[name])
	}
	return all, nil
}

// IsLive reports whether the cluster is read from an API server.
func (s *State) IsLive() bool { return s.api != nil }

// Snapshot is a cluster under one policy, ready for decisions.
type Snapshot struct {
	*State
	Cluster *policy.Cluster
	Matrix  runtimeclasses.Matrix
	Answers policy.Answers
}

// WithPolicy applies a policy to the cluster. With assumeMatrix, its classes count as existing.
func (s *State) WithPolicy(spec *v1alpha1.PolicySpec, assumeMatrix bool) *Snapshot {
	config := policy.CompilePartial(spec)
	snapshot := &Snapshot{State: s, Matrix: runtimeclasses.Compute(config, s.Nodes), Answers: policy.Answers{}}
	classes := s.Classes
	if assumeMatrix {
		classes = snapshot.Matrix.Over(classes)
	}
	snapshot.Cluster = policy.NewCluster(config, s.Namespace, s.Nodes, classes)
	return snapshot
}

// Judge returns the judge for a namespace.
func (s *Snapshot) Judge(namespace string) workload.Judge {
	return workload.Judge{Cluster: s.Cluster, NamespaceLabels: s.namespaceLabels(namespace), Answers: s.Answers}
}

// MissingClass returns why the API server would refuse a pod for its class, or "".
// Files that hold no RuntimeClass at all say nothing about which exist.
func (s *Snapshot) MissingClass(pod *corev1.Pod) string {
	if pod.Spec.RuntimeClassName == nil || s.Cluster.RuntimeClass(pod) != nil || !s.IsLive() && len(s.Classes) == 0 {
		return ""
	}
	return fmt.Sprintf("the RuntimeClass %q does not exist, so the API server refuses the pod; remove runtimeClassName, and winfit will choose", *pod.Spec.RuntimeClassName)
}
