package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/workload"
)

// Resource is a kind of workload, as the API and kubectl name it.
type Resource struct {
	Kind       workload.Kind
	api, short string
}

// Resources lists them all.
func Resources() []Resource {
	const core, apps, batch = "/api/v1", "/apis/apps/v1", "/apis/batch/v1"
	return []Resource{
		{workload.Deployment, apps, "deploy"}, {workload.StatefulSet, apps, "sts"}, {workload.DaemonSet, apps, "ds"},
		{workload.ReplicaSet, apps, "rs"}, {workload.CronJob, batch, "cj"}, {workload.Job, batch, "job"},
		{workload.ReplicationController, core, "rc"}, {workload.Pod, core, "po"},
	}
}

// Singular returns the name that kubectl prints.
func (r Resource) Singular() string { return strings.ToLower(string(r.Kind)) }

// ResourceNamed accepts deploy, Deployment, deployments, deployment.apps and the like.
func ResourceNamed(text string) (Resource, error) {
	name, _, _ := strings.Cut(strings.ToLower(text), ".")
	var known []string
	for _, r := range Resources() {
		if name == r.short || name == r.Singular() || name == r.Singular()+"s" {
			return r, nil
		}
		known = append(known, r.Singular())
	}
	return Resource{}, fmt.Errorf("%q is not a kind of workload; use one of %s, or -f for a file", text, strings.Join(known, ", "))
}

// Workloads returns those of a kind in a namespace, or in all for "". With a name, it returns that one or fails.
func (s *State) Workloads(ctx context.Context, r Resource, namespace, name string) ([]*manifest.Workload, error) {
	if !s.IsLive() {
		found := slices.DeleteFunc(slices.Clone(s.saved), func(saved *manifest.Workload) bool {
			matches := func(wanted, got string) bool { return wanted == "" || wanted == got }
			return saved.Kind != r.Kind || !matches(namespace, saved.Pod.Namespace) || !matches(name, saved.Name)
		})
		if name != "" && len(found) == 0 {
			return nil, fmt.Errorf("the --cluster files hold no %s %q in the namespace %q", r.Singular(), name, namespace)
		}
		return found, nil
	}
	var objects []*manifest.Object
	var err error
	if name == "" {
		objects, err = s.list(ctx, r.api, namespace, r.Singular()+"s")
	} else {
		objects, err = s.get(ctx, r.api, namespace, r.Singular()+"s", name)
	}
	if err != nil {
		return nil, err
	}
	return manifest.Workloads(objects, namespace)
}
