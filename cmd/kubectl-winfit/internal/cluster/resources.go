package cluster

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/policy/workload"
)

// NameOf returns a kind as kubectl takes it, with its group only where Kubernetes has a kind of that name too.
func NameOf(kind schema.GroupKind) string {
	_, isWorkload := workload.ResourceOf(schema.GroupKind{Kind: kind.Kind})
	isTaken := isWorkload || kind.Kind == "Service"
	if isTaken && !workload.IsBuiltInGroup(kind.Group) {
		return strings.ToLower(kind.String())
	}
	return strings.ToLower(kind.Kind)
}

// ResourceNamed accepts deploy, Deployment, deployments, deployment.apps and the like, also for a kind that nobody listed.
func (s *State) ResourceNamed(text string) (workload.Resource, error) {
	name, group, _ := strings.Cut(strings.ToLower(text), ".")
	isMeant := func(r workload.Resource) bool {
		singular := strings.ToLower(string(r.Kind))
		switch {
		case name == "" || !slices.Contains([]string{singular, r.Plural, r.Short}, name):
			return false
		case group != "":
			return strings.HasSuffix("."+group, "."+r.Group)
		default:
			// A name that Kubernetes has too needs its group, unless the short name tells it apart.
			return name == r.Short || NameOf(r.GroupKind()) == singular
		}
	}
	candidates := append(workload.Known(), s.unlistedKinds(text)...)
	if i := slices.IndexFunc(candidates, isMeant); i >= 0 {
		return candidates[i], nil
	}
	return workload.Resource{}, fmt.Errorf("%q is not a kind of workload; write pod/NAME, deployment/NAME, all, or -f FILE", text)
}

// unlistedKinds returns those of other projects that some text may name.
func (s *State) unlistedKinds(text string) (kinds []workload.Resource) {
	add := func(kind schema.GroupVersionKind, short string) {
		if plural, _ := meta.UnsafeGuessKindToResource(kind); !workload.IsBuiltInGroup(kind.Group) {
			kinds = append(kinds, workload.Resource{Group: kind.Group, Kind: workload.Kind(kind.Kind), Plural: plural.Resource, Short: short})
		}
	}
	if s.IsLive() {
		asked := schema.ParseGroupResource(strings.ToLower(text))
		if kind, err := s.api.mapper.KindFor(asked.WithVersion("")); err == nil {
			add(kind, asked.Resource)
		}
		return kinds
	}
	for _, w := range s.saved.Workloads {
		add(w.Object.GroupVersionKind(), "")
	}
	for _, p := range s.saved.PassedOver {
		add(p.Object.GroupVersionKind(), "")
	}
	return kinds
}

// served returns the version in which the cluster prefers a kind.
func (a *API) served(r workload.Resource) (schema.GroupVersionResource, error) {
	if r.IsBuiltIn() {
		return builtIn(r), nil
	}
	mapping, err := a.mapper.RESTMapping(r.GroupKind())
	if err != nil {
		return schema.GroupVersionResource{}, err
	}
	return mapping.Resource, nil
}
