package doctor

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/winfit/winfit/internal/message"
	"github.com/winfit/winfit/internal/podspec"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
)

func (p *Patient) checkNodes(_ context.Context, f *findings) string {
	if unlabelled := p.Matrix.Unlabelled; len(unlabelled) > 0 {
		f.warnf("%s: no %s label, so no pod is placed there; label them, or set the policy's nodes.backfillBuildLabel", some(unlabelled), corev1.LabelWindowsBuild)
	}
	if unknown := p.Matrix.UnknownBuilds; len(unknown) > 0 {
		f.warnf("winfit only assumes what the builds %s run; kubectl winfit verify finds out", message.Builds(unknown))
	}
	for _, handler := range slices.Sorted(maps.Keys(p.Matrix.HandlerMissing)) {
		f.failf("%s: no handler %s; add it to their containerd, or name theirs in the policy", some(p.Matrix.HandlerMissing[handler]), handler)
	}
	config, windows, nodesWith := p.Cluster.Config(), 0, map[string][]string{}
	for _, node := range p.Nodes {
		host := config.HostOf(node)
		if host.OS == platform.Windows {
			windows++
		}
		for _, doubt := range slices.Concat(oddTaints(config, p.Matrix.Entries[0].Tolerations, node, host), oldSoftware(config, node, host)) {
			nodesWith[doubt] = append(nodesWith[doubt], node.Name)
		}
	}
	for _, doubt := range slices.Sorted(maps.Keys(nodesWith)) {
		f.warnf("%s: %s", some(nodesWith[doubt]), doubt)
	}
	return fmt.Sprintf("nothing is known against the %d Windows nodes; kubectl winfit verify tries them", windows)
}

// oddTaints finds those that seem only to mark the OS, and that winfit does not tolerate.
func oddTaints(config *policy.Config, tolerations []corev1.Toleration, node *corev1.Node, host policy.Host) (doubts []string) {
	for _, taint := range node.Spec.Taints {
		isNamedForOS := slices.ContainsFunc([]string{taint.Value, path.Base(taint.Key)}, func(word string) bool {
			return strings.EqualFold(word, string(host.OS)) || host.OS == platform.Windows && regexp.MustCompile(`(?i)^win(dows)?[-_.]?(\d*|only|node)$`).MatchString(word)
		})
		isTolerated := config.IsOSTaintKey(taint.Key) || host.OS == platform.Windows && podspec.Tolerates(tolerations, &taint)
		if isNamedForOS && host.OS != "" && !isTolerated && taint.Effect != corev1.TaintEffectPreferNoSchedule {
			doubts = append(doubts, fmt.Sprintf("the taint %s looks like an OS taint, and keeps pods off; if it is one, add its key to the policy's nodes.osTaintKeys", taint.ToString()))
		}
	}
	return doubts
}

func oldSoftware(config *policy.Config, node *corev1.Node, host policy.Host) (doubts []string) {
	if host.Build == 0 {
		return nil
	}
	runtime, number, _ := strings.Cut(node.Status.NodeInfo.ContainerRuntimeVersion, "://")
	if containerd, err := version.ParseGeneric(number); err == nil && runtime == "containerd" {
		runsOlder := slices.ContainsFunc(config.Compatibility().Runs(host.Build), func(image platform.Build) bool { return image != host.Build })
		if runsOlder && (isBefore(containerd, "1.6.23") || containerd.Minor() == 7 && isBefore(containerd, "1.7.6")) {
			doubts = append(doubts, fmt.Sprintf("containerd %s pulls only images of the node's own build; upgrade it to 1.7.6 or later, or say so in the policy's compatibility", containerd))
		}
		if host.HyperV && isBefore(containerd, "1.7.0") {
			doubts = append(doubts, fmt.Sprintf("containerd %s has no Hyper-V handler; upgrade it to 1.7 or later", containerd))
		}
	}
	switch pause := newestPause(node); {
	case pause == nil:
	case host.Build >= platform.Server2025 && host.HyperV && isBefore(pause, "3.10.2"):
		doubts = append(doubts, fmt.Sprintf("the pause image %s boots a 2022 VM, where 2025 images fail; set containerd's sandbox image to 3.10.2 or later", pause))
	case host.Build >= platform.Server2022 && isBefore(pause, "3.6"):
		doubts = append(doubts, fmt.Sprintf("the pause image %s has no entry for this build, so no pod starts; set containerd's sandbox image to 3.10.2 or later", pause))
	}
	return doubts
}

func isBefore(v *version.Version, other string) bool {
	return v.LessThan(version.MustParseGeneric(other))
}

// newestPause goes by the images that kubelet lists, since no API tells which one containerd uses.
func newestPause(node *corev1.Node) (newest *version.Version) {
	for _, image := range node.Status.Images {
		for _, name := range image.Names {
			named, _ := reference.ParseNormalizedNamed(name)
			tagged, ok := named.(reference.NamedTagged)
			if !ok || path.Base(tagged.Name()) != "pause" {
				continue
			}
			// Vendors' own pause images have other numbers.
			if v, err := version.ParseGeneric(tagged.Tag()); err == nil && v.Major() >= 3 && (newest == nil || newest.LessThan(v)) {
				newest = v
			}
		}
	}
	return newest
}
