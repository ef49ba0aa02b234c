package repair

import (
	"context"
	"fmt"
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/podspec"
)

// scope is the part of the cluster that bears on a pod, beside the policy and the classes.
type scope = unique.Handle[bearings]

type bearings struct {
	namespace string
	// node is the one that the pod is bound or tied to.
	node string
	// fleet is set if other nodes count too, and keys are then the labels that the pod selects on.
	fleet bool
	keys  string
}

// outline is a hash of what a snapshot holds in a scope.
type outline uint64

// scopeOfAge is that of a pod that is too young to judge, which only the policy can change.
func scopeOfAge(namespace string) scope { return unique.Make(bearings{namespace: namespace}) }

func scopeOf(pod *corev1.Pod, s state) scope {
	b := bearings{namespace: pod.Namespace, node: podspec.TiedNode(pod)}
	b.fleet = b.node == "" || s == reported || s == evictable
	if !b.fleet {
		return unique.Make(b)
	}
	keys := podspec.SelectorKeys(pod)
	// No real pod selects on more, and the sweep makes up for the rest.
	const mostKeys = 16
	b.keys = strings.Join(sets.List(keys)[:min(keys.Len(), mostKeys)], ",")
	return unique.Make(b)
}

// outlines works them out for one snapshot, each part once.
type outlines struct {
	snapshot *live.Snapshot
	seed     maphash.Seed
	settings string

	mu     sync.Mutex
	fleets map[string]uint64
}

func (t *term) outlinesOf(snapshot *live.Snapshot) *outlines {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outlines != nil && t.outlines.snapshot == snapshot {
		return t.outlines
	}
	t.outlines = &outlines{snapshot: snapshot, seed: t.seed, fleets: map[string]uint64{}}
	if snapshot.Policy != nil {
		versions := []string{fmt.Sprint(snapshot.Policy.UID, snapshot.Policy.Generation)}
		for _, class := range snapshot.Classes {
			versions = append(versions, class.Name+" "+class.ResourceVersion)
		}
		t.outlines.settings = fmt.Sprint(slices.Sorted(slices.Values(versions)))
	}
	return t.outlines
}

func (o *outlines) of(s scope, namespace *corev1.Namespace) outline {
	if o.snapshot.Cluster == nil {
		return 0
	}
	parts := struct {
		settings, namespace, node string
		fleet                     uint64
	}{settings: o.settings, namespace: namespace.ResourceVersion}
	if node, exists := o.snapshot.Cluster.GroupOf(s.Value().node); exists {
		parts.node = describe(&node, nil)
	}
	if s.Value().fleet {
		parts.fleet = o.ofFleet(s.Value().keys)
	}
	return outline(maphash.Comparable(o.seed, parts))
}

// ofFleet covers the kinds of node that are open, and not their number. So a
// node that joins, leaves or reboots beside others like it bears on no pod.
func (o *outlines) ofFleet(keys string) uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if known, ok := o.fleets[keys]; ok {
		return known
	}
	labels := strings.Split(keys, ",")
	selector := map[string]string{}
	for _, key := range labels {
		selector[key] = ""
	}
	kinds := map[string]bool{}
	for _, group := range o.snapshot.Cluster.Groups(&corev1.Pod{Spec: corev1.PodSpec{NodeSelector: selector}}) {
		if !fleet.IsOpenToAll(group.Sample) {
			continue
		}
		// Groups are not split by hostname.
		if _, byHostname := selector[corev1.LabelHostname]; byHostname {
			kinds[fmt.Sprint(group.Names())] = true
		}
		kinds[describe(&group, slices.DeleteFunc(slices.Clone(labels), func(key string) bool { return key == corev1.LabelHostname }))] = true
	}
	o.fleets[keys] = maphash.String(o.seed, fmt.Sprint(slices.Sorted(maps.Keys(kinds))))
	return o.fleets[keys]
}

func describe(g *fleet.Group, labels []string) string {
	node := g.Sample
	words := []string{fmt.Sprint(g.Platform, g.HyperV, g.Declared, fleet.IsOpenToAll(node), node.Status.RuntimeHandlers, nodespec.Devices(node))}
	for _, taint := range node.Spec.Taints {
		words = append(words, taint.ToString())
	}
	for _, key := range labels {
		words = append(words, key+"="+node.Labels[key])
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

// compare puts in the backlog the pods whose scope has changed since they were judged.
func (t *term) compare(ctx context.Context, snapshot *live.Snapshot) {
	t.mu.Lock()
	if t.compared == snapshot {
		t.mu.Unlock()
		return
	}
	t.compared = snapshot
	current := map[scope]outline{}
	for _, p := range t.tracked {
		if p.scope != (scope{}) {
			current[p.scope] = 0
		}
	}
	t.mu.Unlock()

	outlines := t.outlinesOf(snapshot)
	for s := range current {
		if namespace, err := t.namespace(ctx, s.Value().namespace); err == nil {
			current[s] = outlines.of(s, namespace)
		}
	}
	t.postpone(func(p *trackedPod) bool {
		now, known := current[p.scope]
		return known && now != p.outline
	})
}
