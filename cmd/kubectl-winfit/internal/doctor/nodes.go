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

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
)

func (c *Checker) checkNodes(_ context.Context, f *findings) string {
	if unlabelled := c.Matrix.Unlabelled; len(unlabelled) > 0 {
		f.warnf("%s: no %s label, so no pod is placed there; "+
			"label them, or set the policy's nodes.backfillBuildLabel", some(unlabelled), corev1.LabelWindowsBuild)
	}
	if unknown := c.Matrix.UnknownBuilds; len(unknown) > 0 {
		f.warnf("winfit only assumes what the builds %s run; kubectl winfit verify finds out", message.Builds(unknown))
	}
	for _, handler := range slices.Sorted(maps.Keys(c.Matrix.HandlerMissing)) {
		f.failf("%s: no handler %s; add it to their containerd, or name theirs in the policy", some(c.Matrix.HandlerMissing[handler]), handler)
	}
	config := c.Cluster.Config()
	windows := 0
	nodesWith := map[string][]string{}
	for _, node := range c.Nodes {
		host := config.HostOf(node)
		if host.OS == platform.Windows {
			windows++
		}
		for _, doubt := range slices.Concat(oddTaints(config, c.Matrix.Entries[0].Tolerations, node, host), oldSoftware(config, node, host)) {
			nodesWith[doubt] = append(nodesWith[doubt], node.Name)
		}
	}
	for _, doubt := range slices.Sorted(maps.Keys(nodesWith)) {
		f.warnf("%s: %s", some(nodesWith[doubt]), doubt)
	}
	return fmt.Sprintf("nothing is known against the %d Windows nodes; kubectl winfit verify tries them", windows)
}

// oddTaints finds those that have the look of an OS taint, and that winfit does not tolerate.
func oddTaints(config *policy.Config, tolerations []corev1.Toleration, node *corev1.Node, host compiled.Host) (doubts []string) {
	for _, taint := range node.Spec.Taints {
		if config.IsOSTaint(taint) || taint.Effect == corev1.TaintEffectPreferNoSchedule {
			continue
		}
		if host.OS == platform.Windows && podspec.Tolerates(tolerations, &taint) {
			continue
		}
		if config.IsOSTaintKey(taint.Key) {
			doubts = append(doubts, describeFence(taint, host.OS))
		} else if isNamedFor(host.OS, taint.Value) || isNamedFor(host.OS, path.Base(taint.Key)) {
			doubts = append(doubts, fmt.Sprintf("the taint %s looks like an OS taint, and keeps pods off; "+
				"if it is one, add its key to the policy's nodes.osTaintKeys", taint.ToString()))
		}
	}
	return doubts
}

func describeFence(taint corev1.Taint, os platform.OS) string {
	cure := "give them a toleration for it"
	if os == platform.Windows {
		cure = "add it to the policy's classes.tolerations"
	}
	return fmt.Sprintf("the taint %s says more than an OS, so winfit takes it for a fence and keeps pods off; if they may go there, %s", taint.ToString(), cure)
}

func isNamedFor(os platform.OS, word string) bool {
	if os == platform.Windows {
		return regexp.MustCompile(`(?i)^win(dows)?[-_.]?(\d*|only|node)$`).MatchString(word)
	}
	return os != "" && strings.EqualFold(word, string(os))
}

func oldSoftware(config *policy.Config, node *corev1.Node, host compiled.Host) []string {
	if host.Build == 0 {
		return nil
	}
	return slices.Concat(oldContainerd(config, node, host), oldPause(node, host))
}

func oldContainerd(config *policy.Config, node *corev1.Node, host compiled.Host) (doubts []string) {
	runtime, number, _ := strings.Cut(node.Status.NodeInfo.ContainerRuntimeVersion, "://")
	containerd, err := version.ParseGeneric(number)
	if err != nil || runtime != "containerd" {
		return nil
	}
	runsOlder := slices.ContainsFunc(config.Compatibility().Runs(host.Build), func(image platform.Build) bool { return image != host.Build })
	if runsOlder && pullsOnlyItsOwnBuild(containerd) {
		doubts = append(doubts, fmt.Sprintf("containerd %s pulls only images of the node's own build; "+
			"upgrade it to 1.7.6 or later, or say so in the policy's compatibility", containerd))
	}
	if host.HyperV && isBefore(containerd, "1.7.0") {
		doubts = append(doubts, fmt.Sprintf("containerd %s has no Hyper-V handler; upgrade it to 1.7 or later", containerd))
	}
	return doubts
}

func pullsOnlyItsOwnBuild(containerd *version.Version) bool {
	if isBefore(containerd, "1.7.0") {
		return isBefore(containerd, "1.6.23")
	}
	return isBefore(containerd, "1.7.6")
}

func oldPause(node *corev1.Node, host compiled.Host) []string {
	const fix = "set containerd's sandbox image to 3.10.2 or later"
	boots2025VMs := host.Build >= platform.Server2025 && host.HyperV
	switch pause := newestPause(node); {
	case pause == nil:
	case boots2025VMs && isBefore(pause, "3.10.2"):
		return []string{fmt.Sprintf("the pause image %s boots a 2022 VM, where 2025 images fail; %s", pause, fix)}
	case host.Build >= platform.Server2022 && isBefore(pause, "3.6"):
		return []string{fmt.Sprintf("the pause image %s has no entry for this build, so no pod starts; %s", pause, fix)}
	}
	return nil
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
			v, err := version.ParseGeneric(tagged.Tag())
			if err != nil || v.Major() < 3 {
				continue
			}
			if newest == nil || newest.LessThan(v) {
				newest = v
			}
		}
	}
	return newest
}
