// Package cluster gathers what the plugin knows of a cluster, from its API
// server or from files. It only ever reads.
package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/crd"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// DefaultNamespace is where winfit runs, unless the user or the cluster says otherwise.
const DefaultNamespace = "winfit-system"

// State is a cluster, as far as winfit reads it.
type State struct {
	// Policy is nil if the cluster has none.
	Policy *v1alpha1.PolicySpec
	// Stored is the whole of a live cluster's policy, and PolicyErr is set if the user may not read it.
	Stored    *v1alpha1.RuntimeClassPolicy
	PolicyErr error
	Nodes     []*corev1.Node
	Classes   []*nodev1.RuntimeClass
	// Namespace is winfit's own.
	Namespace string
	// Notes are what the user should know about the gaps in all this.
	Notes []string

	// IsAbsent is set if winfit is known not to be admitting pods.
	IsAbsent bool

	// nextPods holds what would replace each unscheduled pod, where that was read.
	nextPods map[*corev1.Pod]*corev1.Pod
	// skips are the pods that the installed webhook is not called for, as the policy's status tells.
	skips      []v1alpha1.WebhookSkip
	namespaces map[string]*corev1.Namespace
	volumes    volumes
	// classesUnknown is set where the classes could not be listed. Files that hold none say nothing about which exist.
	classesUnknown bool
	// Either api or saved is set.
	api   *API
	saved *manifest.Found
}

func newState(api *API) *State {
	return &State{
		api:            api,
		Namespace:      DefaultNamespace,
		nextPods:       map[*corev1.Pod]*corev1.Pod{},
		namespaces:     map[string]*corev1.Namespace{},
		volumes:        newVolumes(),
		classesUnknown: api == nil,
	}
}

// Empty returns a cluster of which nothing is known.
func Empty() *State { return newState(nil) }

// FromFiles reads what kubectl get has saved.
func FromFiles(ctx context.Context, objects []*manifest.Object) (*State, error) {
	s := Empty()
	err := checkOneCluster(objects)
	if err != nil {
		return nil, err
	}
	stored, err := PolicyIn(ctx, objects)
	if err != nil {
		return nil, err
	}
	if stored != nil {
		s.Policy = &stored.Spec
		s.skips = stored.Status.WebhookSkips
	}
	if s.Nodes, err = nodesIn(objects); err != nil {
		return nil, err
	}
	if s.saved, err = (manifest.Finder{Namespace: corev1.NamespaceDefault}).Find(objects); err != nil {
		return nil, err
	}
	if len(s.Nodes) == 0 {
		s.Notes = append(s.Notes, "the --cluster files hold no nodes; save them with: kubectl get nodes -o yaml")
	}
	return s, s.Add(objects)
}

// checkOneCluster goes by the UID of kube-system, which is the closest that a cluster has to a name.
func checkOneCluster(objects []*manifest.Object) error {
	var first *manifest.Object
	var firstUID types.UID
	for _, object := range objects {
		if object.GroupKind() != (schema.GroupKind{Kind: "Namespace"}) {
			continue
		}
		switch namespace, err := manifest.Decode[metav1.PartialObjectMetadata](object); {
		case err != nil:
			return err
		case namespace.Name != metav1.NamespaceSystem || namespace.UID == "":
		case first == nil:
			first = object
			firstUID = namespace.UID
		case namespace.UID != firstUID:
			return fmt.Errorf("the --cluster files are of two clusters, since kube-system has different UIDs in %s and in %s; "+
				"give those of one", first.Origin, object.Origin)
		}
	}
	return nil
}

// PolicyIn returns the one policy among some objects, or nil.
func PolicyIn(ctx context.Context, objects []*manifest.Object) (*v1alpha1.RuntimeClassPolicy, error) {
	var found *v1alpha1.RuntimeClassPolicy
	for _, object := range objects {
		if object.GroupKind() != (schema.GroupKind{Group: v1alpha1.Group, Kind: v1alpha1.PolicyKind}) {
			continue
		}
		decoded, err := decodePolicy(ctx, object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", object.Origin, err)
		}
		if found != nil && !equality.Semantic.DeepEqual(found.Spec, decoded.Spec) {
			return nil, fmt.Errorf("%s: this is a second, different policy; keep one, or give the other with --policy", object.Origin)
		}
		found = decoded
	}
	return found, nil
}

// decodePolicy refuses invalid entries in a policy that a person wrote. One that
// a cluster has stored is in force without them, and is read as the manager reads it.
func decodePolicy(ctx context.Context, object *manifest.Object) (*v1alpha1.RuntimeClassPolicy, error) {
	decoded, err := crd.Decode(ctx, object.JSON)
	if err != nil {
		return nil, err
	}
	if _, err := policy.Compile(&decoded.Spec); err != nil && decoded.UID == "" {
		return nil, fmt.Errorf("the policy is invalid: %w", err)
	}
	return decoded, nil
}

// Add takes in the namespaces, classes and volumes among some objects, which may be about to be applied.
func (s *State) Add(objects []*manifest.Object) error {
	for _, object := range objects {
		if object.GroupKind() != (schema.GroupKind{Kind: "Namespace"}) {
			continue
		}
		added, err := manifest.Decode[podfields.Pod](object)
		if err != nil {
			return err
		}
		merged := s.namespace(added.Metadata.Name).DeepCopy()
		merged.Labels = labels.Merge(merged.Labels, added.Metadata.Labels)
		merged.Annotations = labels.Merge(merged.Annotations, added.Metadata.Annotations)
		s.namespaces[merged.Name] = merged
	}
	var err error
	if s.Classes, err = decodeAll(s.Classes, objects, schema.GroupKind{Group: nodev1.GroupName, Kind: "RuntimeClass"}); err != nil {
		return err
	}
	if !s.IsLive() && len(s.Classes) > 0 {
		s.classesUnknown = false
	}
	return s.volumes.add(objects)
}

func (s *State) namespace(name string) *corev1.Namespace {
	if known, ok := s.namespaces[name]; ok {
		return known
	}
	return &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelMetadataName: name}}}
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

// API returns nil unless the cluster is live.
func (s *State) API() *API { return s.api }

// ClassesUnknown reports whether the cluster may have classes that were not read.
func (s *State) ClassesUnknown() bool { return s.classesUnknown }
