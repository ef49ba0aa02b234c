package move

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// CheckCluster returns what keeps any workload from being moved, and what to do about it.
func CheckCluster(snapshot *cluster.Snapshot, back bool) error {
	to := snapshot.Cluster.Config().Migration().To
	switch {
	case snapshot.PolicyErr != nil:
		return fmt.Errorf("move needs to read the policy, which the ClusterRole winfit-reader allows: %w", snapshot.PolicyErr)
	case to == 0:
		return errors.New("the policy has no migration; set its spec.migration.to to the new build, such as 2025")
	case snapshot.IsAbsent:
		return errors.New("winfit is not admitting pods, so new pods would not be placed; see kubectl winfit doctor")
	case back:
		return nil
	default:
		return checkOpenNode(slices.Concat(snapshot.Nodes, snapshot.Cluster.Config().Pools()), to)
	}
}

// CheckPlacement sends a marked pod as a dry run, and returns an error unless it comes back placed on the new build.
func (p *Plan) CheckPlacement(ctx context.Context, api *cluster.API) error {
	// A house rule against one workload's pods says nothing of winfit.
	const mostTries = 3
	to := p.request.target.Build
	toMark := slices.DeleteFunc(slices.Clone(p.steps), func(s *step) bool { return s.action != moveIt && s.action != markOnly })
	if len(toMark) == 0 {
		return p.checkMode()
	}
	var refusal *cluster.Refusal
	var admitted *corev1.Pod
	for _, s := range toMark[:min(len(toMark), mostTries)] {
		if admitted, refusal = dryRunMarked(ctx, api, s.view.workload, to); refusal == nil {
			return p.checkPlaced(admitted)
		}
	}
	probe := cluster.ProbePod(to)
	probe.Annotations[v1alpha1.MoveToAnnotation] = to.String()
	encoded, err := json.Marshal(probe)
	if err != nil {
		return err
	}
	if admitted, probeRefusal := api.DryRun(ctx, toMark[0].item.Namespace, encoded); probeRefusal == nil {
		return p.checkPlaced(admitted)
	}
	if refusal.ByQuota {
		p.warnf("a quota has no room for another pod, so a rollout may have to wait, and winfit's placement was not tried: %s", refusal.Words)
		return nil
	}
	return fmt.Errorf("the API server refuses a dry run of a marked pod, so nothing was changed: %s", refusal.Words)
}

func (p *Plan) checkMode() error {
	mode := p.snapshot.Cluster.Config().Spec().Mode
	isHeld := slices.ContainsFunc(p.steps, func(s *step) bool { return s.why == isHeldBack })
	if mode == v1alpha1.ModeEnforce || p.Writes() || !isHeld {
		return nil
	}
	return fmt.Errorf("the policy's mode is %s, so winfit would not place a marked pod; set it to Enforce", mode)
}

func (p *Plan) checkPlaced(pod *corev1.Pod) error {
	to := p.request.target.Build
	if pod.Annotations[v1alpha1.OutcomeAnnotation] == "" {
		return errors.New("a dry run of a marked pod came back untouched, so winfit does not see such pods; see kubectl winfit doctor")
	}
	groups := p.snapshot.Cluster.Schedulable(pod)
	if len(groups) > 0 && !slices.ContainsFunc(groups, func(g fleet.Group) bool { return g.Build != to }) {
		return nil
	}
	return fmt.Errorf("a dry run of a marked pod was not placed on %s; check that the manager is as new as this plugin, "+
		"and run kubectl winfit doctor. It says: %s",
		to, pod.Annotations[v1alpha1.MessageAnnotation])
}

// dryRunMarked sends the pod that a workload's controller would make from its template, once that is marked.
func dryRunMarked(ctx context.Context, api *cluster.API, w *rollout.Workload, to platform.Build) (*corev1.Pod, *cluster.Refusal) {
	pod, err := markedPod(w, to)
	if err != nil {
		return nil, &cluster.Refusal{Words: err.Error()}
	}
	return api.DryRun(ctx, w.Namespace, pod)
}

func markedPod(w *rollout.Workload, to platform.Build) ([]byte, error) {
	objects, err := manifest.FromJSON("the cluster's "+w.Name, w.Object())
	if err != nil {
		return nil, err
	}
	found, err := manifest.Finder{Namespace: w.Namespace}.Find(objects)
	if err != nil {
		return nil, err
	}
	read := found.Workloads[0]
	annotations := labels.Merge(read.Pod.Annotations, labels.Set{v1alpha1.MoveToAnnotation: to.String()})
	return read.AsCreated([]jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/annotations", annotations)}, nil)
}

// checkBeforeDowntime keeps an old pod from being stopped for a new one that could not start. Much may have changed since the plan.
func (j *job) checkBeforeDowntime(ctx context.Context) error {
	if j.why != hasDowntime {
		return nil
	}
	to := j.request.target.Build
	// The old pod's place in a quota is freed when it stops.
	if admitted, refusal := dryRunMarked(ctx, j.API, j.view.workload, to); refusal == nil {
		if err := j.plan.checkPlaced(admitted); err != nil {
			return err
		}
	} else if !refusal.ByQuota {
		return errors.New("a dry run of its marked pod failed: " + refusal.Words)
	}
	nodes, err := retry(ctx, j.client, func() (*corev1.NodeList, error) {
		return j.API.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: corev1.LabelWindowsBuild + "=" + to.Version()})
	})
	if err != nil {
		return err
	}
	candidates := slices.Clone(j.plan.snapshot.Cluster.Config().Pools())
	for i := range nodes.Items {
		candidates = append(candidates, &nodes.Items[i])
	}
	return checkOpenNode(candidates, to)
}

// checkOpenNode takes nodes and declared pools.
func checkOpenNode(candidates []*corev1.Node, to platform.Build) error {
	isOpen := func(node *corev1.Node) bool { return nodespec.PlatformOf(node).Build == to && fleet.IsOpenToAll(node) }
	if slices.ContainsFunc(candidates, isOpen) {
		return nil
	}
	return fmt.Errorf("no node of %s is Ready and uncordoned; add one, or declare its pool in the policy's pools", to)
}
