package policy_test

import (
	"regexp"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/draw"
	. "github.com/winfit/winfit/test/support/fixture"
)

// isExcepted names the exceptions to the law, as docs/placement.md does. The oracle
// holds two more: no image starts on a Windows node with no build label, nor a 2022
// image on a build after 2025, since winfit cannot tell what those nodes run.
func isExcepted(pod *corev1.Pod, node *corev1.Node) bool {
	asksForHyperV := pod.Annotations[v1alpha1.IsolationAnnotation] != ""
	// winfit reads no image of a pod that declares its build, so a wrong annotation misplaces it.
	_, declaresBuild := pod.Annotations[v1alpha1.ImageBuildAnnotation]
	// A pod that says that it is for Windows is not sent to Linux, though its images would start there.
	onLinux := node.Labels["beta.kubernetes.io/os"] == "linux"
	// The oracle lets a HostProcess container onto any build that can pull it.
	pastKnownBuilds := podspec.IsHostProcess(pod) && node.Labels[corev1.LabelWindowsBuild] == "10.0.26200"
	_, isMarked := pod.Annotations[v1alpha1.MoveToAnnotation]
	saysWindows := podspec.IsHostProcess(pod) || podspec.HasWindowsIdentity(pod) || isMarked
	// A sign of Windows does not count beside a field that Windows forbids.
	saysBoth := needsOnlyWhatWindowsHas(pod) && podspec.LinuxOnlyField(pod) != ""
	if onLinux && saysWindows {
		return true
	}
	return asksForHyperV || pastKnownBuilds || declaresBuild || saysBoth
}

func needsOnlyWhatWindowsHas(pod *corev1.Pod) bool {
	return usesWindowsFiles(pod) || requestsDevice(pod)
}

func usesWindowsFiles(pod *corev1.Pod) bool {
	return regexp.MustCompile(`C:/|cmd\.exe`).MatchString(pod.String())
}

func requestsDevice(pod *corev1.Pod) bool {
	_, requests := pod.Spec.Containers[0].Resources.Limits[draw.Device]
	return requests
}

// suits is the oracle for signs: the scheduler heeds a device, and Linux has neither cmd.exe nor a drive.
func suits(node *corev1.Node, pod *corev1.Pod) bool {
	if _, offers := node.Status.Capacity[draw.Device]; requestsDevice(pod) && !offers {
		return false
	}
	return !usesWindowsFiles(pod) || node.Labels["beta.kubernetes.io/os"] == "windows"
}

func TestDoNoHarm(t *testing.T) {
	const onlyOS = `metadata: {annotations: {scheduler.alpha.kubernetes.io/tolerationsWhitelist: '[{"key": "os", "operator": "Equal", "value": "Windows"}]'}}`
	checked := 0
	rapid.Check(t, func(t *rapid.T) {
		g, all := NewWithT(t), draw.Nodes(t)
		cluster := Cluster(draw.OneOf(t, "policy", "", "setPodOS: true", "pinLinux: false", "mode: Audit", "classes: {assumedTaints: []}",
			"builds: {prefer: 2025}", "takeOver: {selectors: [zone, node.kubernetes.io/windows-build]}",
			"migration: {to: 2025, takeOver: {selectors: [zone, node.kubernetes.io/windows-build]}}",
			"pools: [{build: 2019, labels: {zone: b}}, {build: 2025, labels: {zone: c}}]"), all...)
		namespace := Overlay(&corev1.Namespace{}, draw.OneOf(t, "namespace", "", "", onlyOS))
		// Several pods share a fleet, since most pods fit no node of a random one.
		for range 6 {
			pod := draw.Pod(t, all)
			startsOnOneOf := func(pod *corev1.Pod, candidates nodes) nodes {
				return slices.DeleteFunc(slices.Clone(candidates), func(node *corev1.Node) bool {
					allowed := podspec.WhitelistOf(namespace).AllowsAll(pod.Spec.Tolerations)
					return !allowed || !suits(node, pod) || len(Schedulable(pod, nodes{node})) == 0 || !Starts(node, HandlerOf(cluster, pod), pod)
				})
			}
			if len(slices.DeleteFunc(startsOnOneOf(pod, all), func(node *corev1.Node) bool { return isExcepted(pod, node) })) == 0 {
				continue
			}
			checked++
			examined := cluster.Examine(pod, namespace)
			d := examined.Decide(Answers(examined.Wanted()))
			g.Expect(d.Refused).To(BeFalse(), d.Message())
			g.Expect(len(startsOnOneOf(cluster.WithClassScheduling(d.Pod), all))).NotTo(BeZero(), d.Message())
		}
	})
	NewWithT(t).Expect(checked).To(BeNumerically(">", 1000))
}

func TestNothingIsInjectedThatKarpenterCannotProvisionFor(t *testing.T) {
	forAll(t, func(x trial) {
		written := x.cluster.Undo(x.Pod)
		if x.TakenOver.IsZero() {
			written = x.pod
		}
		for i, term := range podspec.RequiredTerms(x.Pod) {
			if own := podspec.RequiredTerms(written); i >= len(own) {
				x.Expect(term.MatchFields).To(BeEmpty())
			} else {
				x.Expect(term.MatchFields).To(Equal(own[i].MatchFields))
			}
		}
		for _, added := range podspec.AddedRequirements(written, x.Pod) {
			x.Expect(added.Operator).To(BeElementOf(corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn))
			x.Expect(added.Key).NotTo(Equal(corev1.LabelHostname))
		}
	})
}

func TestAFenceIsNeverTolerated(t *testing.T) {
	forAll(t, func(x trial) {
		x.Expect(x.Pod.Spec.Tolerations[len(x.pod.Spec.Tolerations):]).NotTo(ContainElement(HaveField("Value", "patching")))
	})
}
