package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/utils/lru"

	"github.com/winfit/winfit/policy/platform"
)

// Cluster is an indexed snapshot of a policy, nodes and RuntimeClasses. It is
// safe for concurrent use. Build one when these change, not for each pod.
type Cluster struct {
	config *Config
	// namespace is winfit's own.
	namespace string

	// cohorts split the nodes and declared pools by what winfit reads of them.
	cohorts    []cohort
	byName     map[string]cohort
	byHostname map[string][]string
	labelKeys  map[string]bool
	// splits remembers how the cohorts fall apart under the label keys that pods read.
	splits *lru.Cache

	classes map[string]*nodev1.RuntimeClass
	generic offer
	offers  map[Host][]offer

	// builds are the releases and the builds seen or declared, oldest first.
	builds           []platform.Build
	unlabelled       []string
	linuxTolerations []corev1.Toleration
}

// offer is a class of the matrix, with the object that can be injected for it.
type offer struct {
	Class
	tolerations []corev1.Toleration
	// object is nil if the class is missing, is not winfit's or selects other nodes.
	object *nodev1.RuntimeClass
}

// NewCluster indexes a cluster in which winfit runs in the given namespace.
func NewCluster(config *Config, namespace string, nodes []*corev1.Node, classes []*nodev1.RuntimeClass) *Cluster {
	c := &Cluster{
		config:     config,
		namespace:  namespace,
		byName:     make(map[string]cohort, len(nodes)),
		byHostname: make(map[string][]string, len(nodes)),
		labelKeys:  map[string]bool{},
		splits:     lru.New(rememberedSplits),
		classes:    make(map[string]*nodev1.RuntimeClass, len(classes)),
		offers:     map[Host][]offer{},
	}
	for _, class := range classes {
		c.classes[class.Name] = class
	}
	c.indexNodes(slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) }))
	c.indexHosts()
	return c
}

// Config returns the snapshot's policy.
func (c *Cluster) Config() *Config { return c.config }

// Host returns what the named node offers, if the node exists.
func (c *Cluster) Host(node string) (Host, bool) {
	if member, ok := c.byName[node]; ok {
		return member.host, true
	}
	return Host{}, false
}

// traits is what winfit reads of a node, whatever the pod.
type traits struct {
	host        Host
	declared    bool
	available   bool
	hasHostname bool
	taints      string
}

func (c *Cluster) indexNodes(nodes []*corev1.Node) {
	positions := map[traits]int{}
	all := slices.Concat(nodes, c.config.pools)
	for i, node := range all {
		declared := i >= len(nodes)
		hostname, hasHostname := node.Labels[corev1.LabelHostname]
		t := traits{c.config.HostOf(node), declared, declared || isAvailable(node), hasHostname, taintsKey(node)}
		if _, seen := positions[t]; !seen {
			positions[t] = len(c.cohorts)
			c.cohorts = append(c.cohorts, cohort{traits: new(t)})
		}
		home := &c.cohorts[positions[t]]
		home.nodes = append(home.nodes, node)

		c.byName[node.Name] = cohort{traits: home.traits, nodes: all[i : i+1]}
		if hasHostname {
			c.byHostname[hostname] = append(c.byHostname[hostname], node.Name)
		}
		for key := range node.Labels {
			c.labelKeys[key] = true
		}
		if t.host.OS == platform.Windows && t.host.Build == 0 {
			c.unlabelled = append(c.unlabelled, node.Name)
		}
	}
}

func (c *Cluster) indexHosts() {
	c.builds = platform.KnownBuilds()
	taints := map[platform.OS][]corev1.Taint{}
	hostTaints := map[Host][]corev1.Taint{}
	for _, group := range c.cohorts {
		taints[group.host.OS] = append(taints[group.host.OS], group.nodes[0].Spec.Taints...)
		hostTaints[group.host] = append(hostTaints[group.host], group.nodes[0].Spec.Taints...)
		if group.host.Build != 0 {
			c.builds = append(c.builds, group.host.Build)
		}
	}
	slices.Sort(c.builds)
	c.builds = slices.Compact(c.builds)
	c.linuxTolerations = c.config.osTolerations(taints[platform.Linux])
	c.generic = c.offerOf(c.config.GenericClass(), taints[platform.Windows])
	for host := range hostTaints {
		for _, class := range c.config.ClassesOf(host) {
			c.offers[host] = append(c.offers[host], c.offerOf(class, hostTaints[host]))
		}
	}
}

func (c *Cluster) offerOf(class Class, taints []corev1.Taint) offer {
	o := offer{Class: class, tolerations: c.config.Tolerations(class, taints)}
	object := c.classes[class.Name]
	if object != nil && Owns(object) && object.DeletionTimestamp == nil &&
		object.Scheduling != nil && maps.Equal(object.Scheduling.NodeSelector, class.NodeSelector) {
		o.object = object
		// The object may lag behind a new node's taint, so a pod gets both.
		o.tolerations = withoutRedundant(slices.Concat(object.Scheduling.Tolerations, o.tolerations))
	}
	return o
}

func isAvailable(node *corev1.Node) bool {
	return !node.Spec.Unschedulable && slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

func taintsKey(node *corev1.Node) string {
	taints := make([]string, len(node.Spec.Taints))
	for i := range node.Spec.Taints {
		taints[i] = node.Spec.Taints[i].ToString()
	}
	slices.Sort(taints)
	return strings.Join(taints, ",")
}
