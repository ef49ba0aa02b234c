package plan

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
)

// Effect is what a change does to a workload.
type Effect string

// The effects.
const (
	Stranded Effect = "Stranded"
	// MayNotStart is for pods that fit some nodes, and may be scheduled on others.
	MayNotStart   Effect = "MayNotStart"
	Unresolved    Effect = "Unresolved"
	MovesToHyperV Effect = "MovesToHyperV"
	Moves         Effect = "Moves"
	Stays         Effect = "Stays"
)

func worstFirst() []Effect {
	return []Effect{Stranded, MayNotStart, Unresolved, MovesToHyperV, Moves, Stays}
}

func (e Effect) isBad() bool { return e == Stranded || e == MayNotStart || e == Unresolved }

// Report is the output of plan -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	Items          []Item         `json:"items"`
	Totals         map[Effect]int `json:"totals"`
	ClassesAdded   []string       `json:"classesAdded"`
	ClassesRetired []string       `json:"classesRetired"`
}

// Item is one workload. From and To are kinds of host, such as "2022" or "linux".
type Item struct {
	cluster.Ref
	Effect  Effect   `json:"effect"`
	From    []string `json:"from"`
	To      []string `json:"to"`
	Rebuild []string `json:"rebuild"`
	Message string   `json:"message"`
}

// Compare judges owners in two snapshots.
func Compare(before, after *cluster.Snapshot, owners []*cluster.Owner) *Report {
	report := &Report{
		Items: []Item{}, Totals: map[Effect]int{},
		ClassesAdded: onlyIn(&after.Matrix, &before.Matrix), ClassesRetired: onlyIn(&before.Matrix, &after.Matrix),
	}
	order := worstFirst()
	for _, effect := range order {
		report.Totals[effect] = 0
	}
	for _, owner := range owners {
		item := compare(before, after, owner)
		report.Totals[item.Effect]++
		report.Items = append(report.Items, item)
	}
	slices.SortStableFunc(report.Items, func(a, b Item) int { return slices.Index(order, a.Effect) - slices.Index(order, b.Effect) })
	return report
}

func onlyIn(matrix, other *runtimeclasses.Matrix) []string {
	names := []string{}
	for _, entry := range matrix.Entries {
		if !slices.ContainsFunc(other.Entries, func(e runtimeclasses.Entry) bool { return e.Name == entry.Name }) {
			names = append(names, entry.Name)
		}
	}
	return names
}

// whereabouts returns the nodes of an owner's pods and their isolation or, if it
// has no bound pod, those of its next ones.
func whereabouts(owner *cluster.Owner, next workload.Fate) (nodes []string, isolation v1alpha1.Isolation) {
	isolation = v1alpha1.IsolationProcess
	for _, pod := range owner.Pods {
		if pod.Spec.NodeName != "" {
			nodes = append(nodes, pod.Spec.NodeName)
		}
		if pod.Spec.RuntimeClassName != nil {
			isolation = policy.IsolationOf(*pod.Spec.RuntimeClassName)
		}
	}
	if len(nodes) == 0 {
		return workload.NodeNames(next.Starts), next.Isolation
	}
	return nodes, isolation
}

func compare(before, after *cluster.Snapshot, owner *cluster.Owner) Item {
	was, will := before.Judge(owner.Namespace).Fate(owner.Next), after.Judge(owner.Namespace).Fate(owner.Next)
	nodes, isolation := whereabouts(owner, was)
	item := Item{Ref: owner.Ref, Effect: Stays, Rebuild: []string{}}
	var from, to []policy.Host
	displaced := len(nodes) == 0 && len(was.Starts) == 0
	for _, node := range nodes {
		host, existed := before.Cluster.Host(node)
		_, remains := after.Cluster.Host(node)
		if existed {
			from, displaced = append(from, host), displaced || !remains
		}
	}
	for _, group := range will.Starts {
		to = append(to, group.Host)
	}
	item.From, item.To = hostNames(from), hostNames(to)
	// New nodes move nothing, and a new policy applies to the next pods.
	reisolated := was.Isolation != will.Isolation && len(will.Starts) > 0
	daemon := owner.Next.Kind == workload.DaemonSet
	unread := slices.ContainsFunc(after.Cluster.Config().Containers(owner.Next.Pod, after.Answers), func(c policy.Container) bool { return c.Err != nil })

	switch {
	case daemon && len(was.Starts)+len(will.Starts)+len(will.Fails) == 0:
	case len(will.Starts) == 0:
		item.Effect, item.Message, item.Rebuild = Stranded, whyStranded(was, will), toRebuild(after, owner.Next.Pod)
	case len(will.Fails) > 0:
		item.Effect, item.Message = MayNotStart, will.Fails[0].Reason
	case unread && displaced:
		item.Effect, item.Message = Unresolved, cmp.Or(will.Message, "an image cannot be read")
	case (displaced || reisolated) && will.Isolation == v1alpha1.IsolationHyperV && isolation != v1alpha1.IsolationHyperV:
		item.Effect = MovesToHyperV
	case displaced && (!daemon || !slices.Equal(hostNames(append(to, from...)), item.From)) || reisolated && isolation != will.Isolation:
		item.Effect = Moves
	case hasMisplacedPod(before, owner):
		item.Message = "but some of its pods cannot start where they are today; see kubectl winfit audit"
	case !daemon && len(from) > 0:
		item.To = item.From
	}
	if owner.IsBarePod() && displaced && !item.Effect.isBad() {
		item.Message = "only if you create it again: it has no controller"
	}
	return item
}

func hasMisplacedPod(snapshot *cluster.Snapshot, owner *cluster.Owner) bool {
	return slices.ContainsFunc(owner.Pods, func(pod *corev1.Pod) bool {
		host, _ := snapshot.Cluster.Host(pod.Spec.NodeName)
		return workload.IsIdle(pod) && snapshot.Cluster.Obstacle(pod, host, snapshot.Answers) != ""
	})
}

func whyStranded(was, will workload.Fate) string {
	reason := cmp.Or(will.Message, "its selectors, class and tolerations leave it no node")
	if len(will.Fails) > 0 {
		reason = will.Fails[0].Reason
	}
	if len(was.Starts) == 0 {
		return "as it is today: " + reason
	}
	return reason
}

// toRebuild returns the Windows images that no Windows host runs under process isolation.
func toRebuild(snapshot *cluster.Snapshot, pod *corev1.Pod) []string {
	images := []string{}
	hosts := slices.DeleteFunc(snapshot.Cluster.Groups(&corev1.Pod{}), func(g policy.Group) bool { return g.OS != platform.Windows })
	for _, container := range snapshot.Cluster.Config().Containers(snapshot.Cluster.Undo(pod), snapshot.Answers) {
		alone := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Image: container.ImageName}}}}
		runs := slices.ContainsFunc(hosts, func(g policy.Group) bool { return snapshot.Cluster.Obstacle(alone, g.Host, snapshot.Answers) == "" })
		if len(hosts) > 0 && !runs && container.Image.Has(platform.Windows) && !slices.Contains(images, container.ImageName) {
			images = append(images, container.ImageName)
		}
	}
	return images
}

func hostNames(hosts []policy.Host) []string {
	names := []string{}
	for _, host := range hosts {
		name := string(host.OS)
		if host.Build != 0 {
			name = host.Build.String()
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Fits reports whether every workload would start after the change.
func (r *Report) Fits() bool { return len(r.Items) == 0 || !r.Items[0].Effect.isBad() }
