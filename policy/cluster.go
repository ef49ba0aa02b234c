package policy

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/utils/lru"

	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Cluster is an indexed snapshot of a policy, nodes and RuntimeClasses. It is
// safe for concurrent use. Build one when these change, not for each pod.
type Cluster struct {
	config *Config
	// namespace is winfit's own.
	namespace string
	skips     []v1alpha1.WebhookSkip

	// nodeSets split the nodes and declared pools by what winfit reads of them.
	nodeSets   []nodeSet
	byName     map[string]nodeSet
	byHostname map[string][]string
	labelKeys  map[string]bool
	// splits remembers how the nodeSets fall apart under the label keys that pods read.
	splits *lru.Cache

	classes         map[string]*nodev1.RuntimeClass
	generic         classCandidate
	classCandidates map[Host][]classCandidate

	// builds are the releases and the builds seen or declared, oldest first.
	builds           []platform.Build
	inventory        reason.Inventory
	poolLabels       poolLabels
	linuxTolerations []corev1.Toleration
}

// classCandidate is a class of the matrix, with the object that can be injected for it.
type classCandidate struct {
	Class
	tolerations []corev1.Toleration
	// object is nil if the class cannot be injected.
	object *nodev1.RuntimeClass
}

// NewCluster indexes a cluster in which winfit runs in the given namespace.
func NewCluster(config *Config, namespace string, nodes []*corev1.Node, classes []*nodev1.RuntimeClass) *Cluster {
	c := &Cluster{
		config:     config,
		namespace:  namespace,
		byName:     make(map[string]nodeSet, len(nodes)),
		byHostname: make(map[string][]string, len(nodes)),
		labelKeys:  map[string]bool{},
		splits:     lru.New(rememberedSplits),
	}
	c.indexNodes(slices.SortedFunc(slices.Values(nodes), func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) }))
	c.indexHosts()
	c.poolLabels = indexPoolLabels(config, c.nodeSets)
	return c.WithClasses(classes)
}

// WithClasses returns the same cluster with other RuntimeClasses. It does not index the nodes again.
func (c *Cluster) WithClasses(classes []*nodev1.RuntimeClass) *Cluster {
	next := *c
	next.classes = make(map[string]*nodev1.RuntimeClass, len(classes))
	next.classCandidates = map[Host][]classCandidate{}
	for _, class := range classes {
		next.classes[class.Name] = class
	}
	// Hosts that differ only in Hyper-V share a class, so taints are gathered by its name, as in the matrix.
	generic := c.config.GenericClass()
	classesOf := map[Host][]Class{}
	taintsOf := map[string][]corev1.Taint{}
	for _, set := range c.nodeSets {
		if set.host.OS != platform.Windows {
			continue
		}
		if classesOf[set.host] == nil {
			classesOf[set.host] = c.config.ClassesOf(set.host)
		}
		for _, class := range append([]Class{generic}, classesOf[set.host]...) {
			taintsOf[class.Name] = append(taintsOf[class.Name], set.nodes[0].Spec.Taints...)
		}
	}
	next.generic = next.candidateOf(generic, taintsOf[generic.Name])
	for host, ofHost := range classesOf {
		for _, class := range ofHost {
			next.classCandidates[host] = append(next.classCandidates[host], next.candidateOf(class, taintsOf[class.Name]))
		}
	}
	return &next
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

// Platforms returns those of the nodes and declared pools, each once.
func (c *Cluster) Platforms() []platform.Platform { return c.inventory }

// nodeKey is what winfit reads of a node, whatever the pod.
type nodeKey struct {
	host     Host
	declared bool
	cordoned bool
	ready    corev1.ConditionStatus
	// Labels that kubelet writes, and that other kinds of node may lack.
	hasHostname, hasOS, hasArch bool
	taints, handlers, devices   string
}

func (c *Config) keyOf(node *corev1.Node, declared bool) nodeKey {
	has := func(label string) bool { _, ok := node.Labels[label]; return ok }
	return nodeKey{
		host: c.HostOf(node), declared: declared, cordoned: node.Spec.Unschedulable, ready: readiness(node),
		hasHostname: has(corev1.LabelHostname), hasOS: has(corev1.LabelOSStable), hasArch: has(corev1.LabelArchStable),
		taints: taintsKey(node), handlers: handlersKey(node), devices: text.List(podspec.OfferedDevices(node)),
	}
}

func (k *nodeKey) isAvailable() bool {
	if k.declared {
		return true
	}
	return !k.cordoned && k.ready == corev1.ConditionTrue
}

func (c *Cluster) indexNodes(nodes []*corev1.Node) {
	positions := map[nodeKey]int{}
	all := slices.Concat(nodes, c.config.pools)
	for i, node := range all {
		key := c.config.keyOf(node, i >= len(nodes))
		if _, seen := positions[key]; !seen {
			positions[key] = len(c.nodeSets)
			c.nodeSets = append(c.nodeSets, nodeSet{nodeKey: new(key)})
		}
		set := &c.nodeSets[positions[key]]
		set.nodes = append(set.nodes, node)

		c.byName[node.Name] = nodeSet{nodeKey: set.nodeKey, nodes: all[i : i+1]}
		if hostname, ok := node.Labels[corev1.LabelHostname]; ok {
			c.byHostname[hostname] = append(c.byHostname[hostname], node.Name)
		}
		for label := range node.Labels {
			c.labelKeys[label] = true
		}
	}
}

func (c *Cluster) indexHosts() {
	c.builds = platform.KnownBuilds()
	var linuxTaints []corev1.Taint
	for _, group := range c.nodeSets {
		if group.host.OS == platform.Linux {
			linuxTaints = append(linuxTaints, group.nodes[0].Spec.Taints...)
		}
		if group.host.Build != 0 {
			c.builds = append(c.builds, group.host.Build)
		}
		if group.host.OS != "" && !slices.Contains(c.inventory, group.host.Platform) {
			c.inventory = append(c.inventory, group.host.Platform)
		}
	}
	slices.Sort(c.builds)
	c.builds = slices.Compact(c.builds)
	c.linuxTolerations = c.config.osTolerations(linuxTaints)
}

func (c *Cluster) candidateOf(class Class, taints []corev1.Taint) classCandidate {
	candidate := classCandidate{Class: class, tolerations: c.config.Tolerations(class, taints)}
	object := c.classes[class.Name]
	spec := classstate.Spec{Handler: class.Handler, NodeSelector: class.NodeSelector, Tolerations: candidate.tolerations, Overhead: class.Overhead}
	if classstate.Of(object, spec).Injectable() {
		candidate.object = object
		// The object may lag behind a new node's taint, so a pod gets both.
		candidate.tolerations = podspec.WithoutRedundant(slices.Concat(object.Scheduling.Tolerations, candidate.tolerations))
	}
	return candidate
}

// readiness is empty for a node that has no such condition.
func readiness(node *corev1.Node) corev1.ConditionStatus {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return ""
}

func handlersKey(node *corev1.Node) string {
	names := []string{strconv.FormatBool(runsDocker(node))}
	for _, handler := range node.Status.RuntimeHandlers {
		names = append(names, handler.Name)
	}
	slices.Sort(names[1:])
	return strings.Join(names, ",")
}

func taintsKey(node *corev1.Node) string {
	taints := make([]string, len(node.Spec.Taints))
	for i, taint := range node.Spec.Taints {
		// Such a taint's value is often a timestamp, which would give each node a group.
		if IsTransient(&taint) {
			taint.Value = ""
		}
		taints[i] = taint.ToString()
	}
	slices.Sort(taints)
	return strings.Join(taints, ",")
}
