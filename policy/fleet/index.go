// Package fleet indexes a cluster's nodes, declared pools and RuntimeClasses. It
// says which nodes a pod may use, which of them are open, and why none runs its images.
package fleet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/lru"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
)

// Index is a snapshot of the nodes and classes under one policy. It is safe for concurrent use.
type Index struct {
	config *compiled.Config

	// nodeSets split the nodes and declared pools by what winfit reads of them.
	nodeSets   []nodeSet
	byName     map[string]nodeSet
	byHostname map[string][]string
	labelKeys  map[string]bool
	// splits remembers how the nodeSets fall apart under the label keys that pods read.
	splits *lru.Cache

	objects map[string]*nodev1.RuntimeClass
	generic Class
	classes map[compiled.Host][]Class

	builds           []platform.Build
	hosts            []compiled.Host
	platforms        reason.Inventory
	poolLabels       poolLabels
	linuxTolerations []corev1.Toleration
}

// nodeSet is a set of nodes with the same key, in name order.
type nodeSet struct {
	*nodeKey
	nodes []*corev1.Node
}

// nodeKey is what winfit reads of a node, whatever the pod.
type nodeKey struct {
	host                      compiled.Host
	declared, cordoned, ready bool
	runsDocker                bool
	// Labels that kubelet writes, and that other kinds of node may lack.
	hasHostname, hasOS, hasArch bool
	taints, handlers, devices   string
}

// New indexes some nodes and classes.
func New(config *compiled.Config, nodes []*corev1.Node, classes []*nodev1.RuntimeClass) *Index {
	x := &Index{
		config:     config,
		byName:     make(map[string]nodeSet, len(nodes)),
		byHostname: make(map[string][]string, len(nodes)),
		labelKeys:  map[string]bool{},
		splits:     lru.New(rememberedSplits),
	}
	x.indexNodes(slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) }))
	x.indexHosts()
	x.poolLabels = indexPoolLabels(config.Pools(), x.nodeSets)
	return x.WithClasses(classes)
}

// Config returns the policy.
func (x *Index) Config() *compiled.Config { return x.config }

// Host returns what the named node offers, if the node exists.
func (x *Index) Host(node string) (compiled.Host, bool) {
	if member, ok := x.byName[node]; ok {
		return member.host, true
	}
	return compiled.Host{}, false
}

// Hosts returns those of the nodes and declared pools of one OS, each once.
func (x *Index) Hosts(os platform.OS) []compiled.Host {
	return slices.DeleteFunc(slices.Clone(x.hosts), func(host compiled.Host) bool { return host.OS != os })
}

// HostsOfBuild returns those of one Windows build.
func (x *Index) HostsOfBuild(build platform.Build) []compiled.Host {
	return slices.DeleteFunc(x.Hosts(platform.Windows), func(host compiled.Host) bool { return host.Build != build })
}

// Platforms returns those of the nodes and declared pools, each once.
func (x *Index) Platforms() reason.Inventory { return x.platforms }

// Builds returns those of all releases, nodes and declared pools, oldest first.
func (x *Index) Builds() []platform.Build { return x.builds }

// LinuxTolerations returns those for the OS taints of the Linux nodes.
func (x *Index) LinuxTolerations() []corev1.Toleration { return x.linuxTolerations }

func (x *Index) indexNodes(nodes []*corev1.Node) {
	positions := map[nodeKey]int{}
	all := slices.Concat(nodes, x.config.Pools())
	for i, node := range all {
		key := x.keyOf(node)
		key.declared = i >= len(nodes)
		if _, seen := positions[key]; !seen {
			positions[key] = len(x.nodeSets)
			x.nodeSets = append(x.nodeSets, nodeSet{nodeKey: new(key)})
		}
		set := &x.nodeSets[positions[key]]
		set.nodes = append(set.nodes, node)

		x.byName[node.Name] = nodeSet{nodeKey: set.nodeKey, nodes: all[i : i+1]}
		if hostname, ok := node.Labels[corev1.LabelHostname]; ok {
			x.byHostname[hostname] = append(x.byHostname[hostname], node.Name)
		}
		for label := range node.Labels {
			x.labelKeys[label] = true
		}
	}
}

func (x *Index) keyOf(node *corev1.Node) nodeKey {
	has := labels.Set(node.Labels).Has
	return nodeKey{
		host:        x.config.HostOf(node),
		cordoned:    node.Spec.Unschedulable,
		ready:       nodespec.IsReady(node),
		runsDocker:  nodespec.RunsDocker(node),
		hasHostname: has(corev1.LabelHostname),
		hasOS:       has(corev1.LabelOSStable),
		hasArch:     has(corev1.LabelArchStable),
		taints:      taintsKey(node),
		handlers:    fmt.Sprintf("%q", nodespec.Handlers(node)),
		devices:     text.List(nodespec.Devices(node)),
	}
}

func taintsKey(node *corev1.Node) string {
	taints := make([]string, len(node.Spec.Taints))
	for i, taint := range node.Spec.Taints {
		// Such a taint's value is often a timestamp, which would give each node a group.
		if nodespec.IsTransient(&taint) {
			taint.Value = ""
		}
		taints[i] = taint.ToString()
	}
	slices.Sort(taints)
	return strings.Join(taints, ",")
}

func (x *Index) indexHosts() {
	x.builds = platform.KnownBuilds()
	var linuxTaints []corev1.Taint
	for _, set := range x.nodeSets {
		if set.host.OS == "" {
			continue
		}
		if set.host.OS == platform.Linux {
			linuxTaints = append(linuxTaints, set.nodes[0].Spec.Taints...)
		}
		if set.host.Build != 0 {
			x.builds = append(x.builds, set.host.Build)
		}
		if !slices.Contains(x.hosts, set.host) {
			x.hosts = append(x.hosts, set.host)
		}
		if !slices.Contains(x.platforms, set.host.Platform) {
			x.platforms = append(x.platforms, set.host.Platform)
		}
	}
	slices.Sort(x.builds)
	x.builds = slices.Compact(x.builds)
	x.linuxTolerations = x.config.OSTolerations(linuxTaints)
}
