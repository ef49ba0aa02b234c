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
type scope = unique.Handle[inputs]

type inputs struct {
	namespace string
	// node is the one that the pod is bound or tied to.
	node string
	// fleet is set if other nodes count too, and keys are then the labels that the pod selects on.
	fleet bool
	keys  string
}

// fingerprint is a hash of what a snapshot holds in a scope.
type fingerprint uint64

// scopeOfAge is that of a pod that is too young to judge, which only the policy can change.
func scopeOfAge(namespace string) scope { return unique.Make(inputs{namespace: namespace}) }

func scopeOf(pod *corev1.Pod, s state) scope {
	in := inputs{namespace: pod.Namespace, node: podspec.TiedNode(pod)}
	in.fleet = in.node == "" || s.isStranded()
	if !in.fleet {
		return unique.Make(in)
	}
	keys := podspec.SelectorKeys(pod)
	// No real pod selects on more, and the sweep makes up for the rest.
	const mostKeys = 16
	in.keys = strings.Join(sets.List(keys)[:min(keys.Len(), mostKeys)], ",")
	return unique.Make(in)
}

// fingerprints computes those of one snapshot, and remembers the costly parts.
type fingerprints struct {
	snapshot *live.Snapshot
	seed     maphash.Seed
	settings string

	mu     sync.Mutex
	fleets map[string]uint64
}

func (l *leaderState) fingerprintsOf(snapshot *live.Snapshot) *fingerprints {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.fingerprints != nil && l.fingerprints.snapshot == snapshot {
		return l.fingerprints
	}
	l.fingerprints = &fingerprints{snapshot: snapshot, seed: l.seed, fleets: map[string]uint64{}}
	if snapshot.Policy != nil {
		versions := []string{fmt.Sprint(snapshot.Policy.UID, snapshot.Policy.Generation)}
		for _, class := range snapshot.Classes {
			versions = append(versions, class.Name+" "+class.ResourceVersion)
		}
		l.fingerprints.settings = fmt.Sprint(slices.Sorted(slices.Values(versions)))
	}
	return l.fingerprints
}

func (f *fingerprints) of(s scope, namespace *corev1.Namespace) fingerprint {
	if f.snapshot.Cluster == nil {
		return 0
	}
	parts := struct {
		settings, namespace, node string
		fleet                     uint64
	}{settings: f.settings, namespace: namespace.ResourceVersion}
	if node, exists := f.snapshot.Cluster.GroupOf(s.Value().node); exists {
		parts.node = describe(&node, nil)
	}
	if s.Value().fleet {
		parts.fleet = f.ofFleet(s.Value().keys)
	}
	return fingerprint(maphash.Comparable(f.seed, parts))
}

// ofFleet covers the kinds of node that are open, and not their number. So a
// node that joins, leaves or reboots beside others like it bears on no pod.
func (f *fingerprints) ofFleet(keys string) uint64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	if known, ok := f.fleets[keys]; ok {
		return known
	}
	labels := strings.Split(keys, ",")
	selector := map[string]string{}
	for _, key := range labels {
		selector[key] = ""
	}
	kinds := map[string]bool{}
	for _, group := range f.snapshot.Cluster.Groups(&corev1.Pod{Spec: corev1.PodSpec{NodeSelector: selector}}) {
		if !fleet.IsOpenToAll(group.Sample) {
			continue
		}
		// Groups are not split by hostname.
		if _, byHostname := selector[corev1.LabelHostname]; byHostname {
			kinds[fmt.Sprint(group.Names())] = true
		}
		kinds[describe(&group, slices.DeleteFunc(slices.Clone(labels), func(key string) bool { return key == corev1.LabelHostname }))] = true
	}
	f.fleets[keys] = maphash.String(f.seed, fmt.Sprint(slices.Sorted(maps.Keys(kinds))))
	return f.fleets[keys]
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
func (l *leaderState) compare(ctx context.Context, snapshot *live.Snapshot) {
	l.mu.Lock()
	if l.compared == snapshot {
		l.mu.Unlock()
		return
	}
	l.compared = snapshot
	current := map[scope]fingerprint{}
	for _, p := range l.tracked {
		if p.scope != (scope{}) {
			current[p.scope] = 0
		}
	}
	l.mu.Unlock()

	fingerprints := l.fingerprintsOf(snapshot)
	for s := range current {
		if namespace, err := l.namespace(ctx, s.Value().namespace); err == nil {
			current[s] = fingerprints.of(s, namespace)
		}
	}
	l.postpone(func(p *trackedPod) bool {
		now, known := current[p.scope]
		return known && now != p.fingerprint
	})
}
