package verdict

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/workload"
)

// Volume is a bound PersistentVolume.
type Volume struct {
	Claim, Name string
	// Affinity is nil if every node reaches it.
	Affinity *corev1.NodeSelector
	// Driver is empty unless it is a CSI volume, and FileSystem if it states none.
	Driver, FileSystem string
	IsNFS              bool
}

// Drivers holds the CSI drivers of each node that has a CSINode.
type Drivers map[string]sets.Set[string]

// missingOn returns the first volume whose driver a node is known to lack, or nil.
func (d Drivers) missingOn(node *corev1.Node, volumes []Volume) reason.Reason {
	installed, isKnown := d[node.Name]
	if !isKnown {
		return nil
	}
	for _, volume := range volumes {
		if volume.Driver != "" && !installed.Has(volume.Driver) {
			return reason.DriverMissing{Claim: volume.Claim, Driver: volume.Driver}
		}
	}
	return nil
}

// fileSystemWarnings is for a pod that goes to Windows.
func fileSystemWarnings(volumes []Volume) (warnings []reason.Reason) {
	for _, volume := range volumes {
		if slices.Contains([]string{"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs"}, strings.ToLower(volume.FileSystem)) {
			warnings = append(warnings, reason.LinuxFileSystem{Claim: volume.Claim, FileSystem: volume.FileSystem})
		}
	}
	return warnings
}

// Volumes holds those of one namespace, by the name of their claim.
type Volumes map[string]Volume

func (all Volumes) of(pod *corev1.Pod) (found []Volume) {
	for _, claim := range podspec.Claims(pod) {
		if volume, ok := all[claim]; ok {
			found = append(found, volume)
		}
	}
	return found
}

// ofReplicas returns the volumes of a StatefulSet's replicas, once for each place
// that they are in. A replica that has none yet counts as a place too.
func (all Volumes) ofReplicas(w *workload.Workload) (places [][]Volume) {
	if len(w.ClaimTemplates) == 0 {
		return nil
	}
	byOrdinal := map[int][]Volume{}
	for claim, volume := range all {
		if ordinal, ok := w.OrdinalOf(claim); ok {
			byOrdinal[ordinal] = append(byOrdinal[ordinal], volume)
		}
	}
	seen := map[string]bool{}
	for _, ordinal := range slices.Sorted(maps.Keys(byOrdinal)) {
		volumes := byOrdinal[ordinal]
		place := ""
		slices.SortFunc(volumes, func(a, b Volume) int { return cmp.Compare(a.Claim, b.Claim) })
		for _, volume := range volumes {
			place += fmt.Sprint(volume.Affinity.String(), volume.Driver, volume.FileSystem, volume.IsNFS)
		}
		if !seen[place] {
			seen[place] = true
			places = append(places, volumes)
		}
	}
	if len(places) > 0 && len(byOrdinal) < w.Replicas {
		places = append(places, nil)
	}
	return places
}

// unreachableFrom returns the first volume that a node cannot mount, or nil.
func unreachableFrom(node *corev1.Node, volumes []Volume) *reason.VolumeElsewhere {
	for _, volume := range volumes {
		if volume.Affinity == nil {
			continue
		}
		asPod := corev1.Pod{Spec: corev1.PodSpec{Affinity: podspec.WithTerms(nil, volume.Affinity.NodeSelectorTerms)}}
		if unmet := podspec.SelectionOf(&asPod).Unmet(node); len(unmet) > 0 {
			return &reason.VolumeElsewhere{Claim: volume.Claim, Volume: volume.Name, Requirement: unmet[0].NodeSelectorRequirement}
		}
	}
	return nil
}

// worstOf returns the result of the replica that fares worst. If all start, its
// groups are those that any of them may use.
func worstOf(replicas []Result) Result {
	worst := slices.MaxFunc(replicas, func(a, b Result) int {
		return cmp.Or(cmp.Compare(a.Verdict.rank(), b.Verdict.rank()), compareBool(b.Curable, a.Curable))
	})
	if worst.Verdict.IsBad() {
		return worst
	}
	// Some replica may use each of these, so the others' volumes do not count there.
	usable := map[*corev1.Node]bool{}
	for _, replica := range replicas {
		for _, g := range replica.Where(Group.MayUse) {
			for node := range g.Nodes() {
				usable[node] = true
			}
		}
	}
	var groups []Group
	for _, g := range worst.Groups {
		for _, nodes := range g.Split(func(node *corev1.Node) bool { return usable[node] }) {
			g.Group = nodes
			if usable[nodes.Sample] {
				groups = append(groups, Group{Group: nodes, Closed: g.Closed, Doubt: g.Doubt})
			} else {
				groups = append(groups, g)
			}
		}
	}
	worst.Groups = groups
	return worst
}

func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	default:
		return -1
	}
}
