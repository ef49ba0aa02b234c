package reconciler

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/platform"
)

// backfill stops at the first error, since a missing permission would fail for every node.
func (p *reconciliation) backfill(ctx context.Context) error {
	if !p.snapshot.Cluster.Config().Spec().Nodes.BackfillBuildLabel {
		return nil
	}
	for _, node := range p.snapshot.Nodes {
		if p.missingBuild(node) == 0 {
			continue
		}
		if err := p.label(ctx, node.Name); isStale(err) {
			p.unsettled = true
		} else if err != nil {
			return fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	return nil
}

// missingBuild returns the build that a Windows node's label should have, or 0
// if it has the label or its kernel version cannot be read.
func (p *reconciliation) missingBuild(node *corev1.Node) platform.Build {
	config := p.snapshot.Cluster.Config()
	if _, labelled := node.Labels[corev1.LabelWindowsBuild]; labelled || config.HostOf(node).OS != platform.Windows {
		return 0
	}
	for _, version := range []string{node.Labels[config.Spec().Nodes.KernelVersionLabel], node.Status.NodeInfo.KernelVersion} {
		if build, err := platform.ParseBuild(version); err == nil {
			return build
		}
	}
	return 0
}

// label reads the node afresh and patches that version, so it never overwrites kubelet's label.
func (p *reconciliation) label(ctx context.Context, name string) error {
	var node corev1.Node
	if err := p.API.Get(ctx, client.ObjectKey{Name: name}, &node); err != nil {
		return err
	}
	build := p.missingBuild(&node)
	if build == 0 {
		return nil
	}
	labelled := node.DeepCopy()
	labelled.Labels[corev1.LabelWindowsBuild] = build.Version()
	if err := p.API.Patch(ctx, labelled, client.MergeFromWithOptions(&node, client.MergeFromWithOptimisticLock{})); err != nil {
		return err
	}
	p.unsettled = true
	p.announce(labelled, "BuildLabelled", fmt.Sprintf("labelled the node %s with the build %s", name, build.Version()))
	return nil
}
