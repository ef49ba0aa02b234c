package plan

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/podspec"
)

// Capacity sets the requests that move to a kind of host beside what its nodes hold.
type Capacity struct {
	// Host is as in an Item's To.
	Host string `json:"host"`
	// Moving counts a workload in full for each host that it may move to.
	Moving corev1.ResourceList `json:"moving"`
	// Requested is by the pods that are there already, in the namespaces that the plan covers.
	Requested corev1.ResourceList `json:"requested"`
	// Allocatable is that of the nodes that exist, remain and are open.
	Allocatable corev1.ResourceList `json:"allocatable"`
	// AddedNode is what the largest added node holds, if it is as large as the one that it is modelled on.
	AddedNode corev1.ResourceList `json:"addedNode,omitempty"`
}

// demand is by host.
type demand map[string]*Capacity

func (d demand) add(c *comparison, effect Effect) {
	if effect == Stranded || !c.changesHost() {
		return
	}
	// Its pods are part of every node's cost, and do not move.
	if c.isDaemonSet() {
		return
	}
	isSteered := c.isSteeredAway()
	pods := c.owner.Next.Replicas
	hosts := headedFor(&c.will)
	if len(c.owner.Pods) > 0 {
		staying := func(pod *corev1.Pod) bool {
			host, remains := c.after.Cluster.Host(pod.Spec.NodeName)
			if !remains {
				return false
			}
			return !isSteered || slices.Contains(hosts, hostName(host))
		}
		pods = len(slices.DeleteFunc(slices.Clone(c.owner.Pods), staying))
	}
	for _, host := range hosts {
		if d[host] == nil {
			d[host] = &Capacity{Host: host, Moving: corev1.ResourceList{}, Requested: corev1.ResourceList{}, Allocatable: corev1.ResourceList{}}
		}
		addTimes(d[host].Moving, podspec.Requests(c.will.Pod), pods)
	}
}

// beside fills in what the hosts have after the change.
func (d demand) beside(after *cluster.Snapshot, owners []*cluster.Owner) []*Capacity {
	byNode := map[string]*Capacity{}
	for _, node := range after.Nodes {
		capacity := d[hostName(after.Cluster.Config().HostOf(node))]
		room := node.Status.Allocatable
		switch {
		case capacity == nil || !fleet.IsOpenToAll(node):
		case !after.IsAdded(node):
			byNode[node.Name] = capacity
			addTimes(capacity.Allocatable, room, 1)
		case room.Memory().Cmp(*capacity.AddedNode.Memory()) > 0:
			capacity.AddedNode = corev1.ResourceList{}
			addTimes(capacity.AddedNode, room, 1)
		}
	}
	for _, owner := range owners {
		for _, pod := range owner.Pods {
			if capacity := byNode[pod.Spec.NodeName]; capacity != nil {
				addTimes(capacity.Requested, podspec.Requests(pod), 1)
			}
		}
	}
	all := []*Capacity{}
	for _, host := range slices.Sorted(maps.Keys(d)) {
		all = append(all, d[host])
	}
	return all
}

func addTimes(sum, more corev1.ResourceList, times int) {
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		amount := more[name].DeepCopy()
		total := sum[name]
		amount.Mul(int64(times))
		total.Add(amount)
		sum[name] = total
	}
}
