package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestAllowedBuilds(t *testing.T) {
	const only2022 = "builds: {allow: [2022]}"
	check(t, map[string]situation{
		"several": {
			policy: "builds: {allow: [2019, ltsc2022]}", nodes: mixed(), pod: Pod("", "index:2019_2022"), outcome: Placed, class: "windows", on: words{"2019", "2022"},
			also: later(NodesOf("23h2")),
		},
		"one":  {policy: only2022, nodes: mixed(), pod: Pod("", "index:2022"), outcome: Placed, class: "windows-2022", on: words{"2022"}},
		"none": {policy: only2022, nodes: mixed(), pod: Pod("", "index:2025"), outcome: Waiting, class: "windows", says: words{"builds.allow", "2022"}},
		"none, beside an unlabelled node": {
			policy: only2022, nodes: NodesOf("2022", "2025", "windows"), pod: Pod("", "index:2025"), outcome: Waiting, class: "windows", says: words{"builds.allow"},
		},
		"one that has no node yet": {
			policy: "rules: [{name: ahead, builds: {allow: [2025]}}]", nodes: NodesOf("2022"), pod: Pod("", "index:2022"),
			outcome: Waiting, class: "windows", says: words{`builds.allow in the rule "ahead"`}, also: later(NodesOf("2025"), "2025"),
		},
		"a selector is no way round": {
			policy: only2022, nodes: mixed(), pod: Pod("spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.26100}}", "index:2022"),
			outcome: Waiting, class: "windows", says: words{"builds.allow"},
		},
		"an unread image": {
			policy: only2022, nodes: mixed(), pod: Pod("spec: {os: {name: windows}}", "missing:1"), outcome: Unresolved, class: "windows-2022", on: words{"2022"},
		},
		"HostProcess":        {policy: only2022, nodes: mixed(), pod: Pod(HostProcess, "single:2019"), outcome: Placed, class: "windows-2022", on: words{"2022"}},
		"a DaemonSet's pod":  {policy: only2022, nodes: mixed(), pod: daemonPod("2025", "index:2022"), outcome: Placed, class: "windows", on: words{"2025"}},
		"a Linux pod":        {policy: only2022, nodes: mixed(), pod: Pod("", "index:linux"), outcome: Linux, on: words{"linux"}},
		"a rule's, as whole": {policy: only2022 + "\nrules: [{name: free, builds: {}}]", nodes: mixed(), pod: Pod("", "index:2022"), outcome: Placed, class: "windows", on: words{"2022", "2025"}},
	})
}

func TestThePreferredBuild(t *testing.T) {
	for name, c := range map[string]struct {
		builds, overlay string
		images          words
		want            words
	}{
		"it runs the images":        {"{prefer: 2025}", "", words{"index:2022"}, words{"10.0.26100"}},
		"it does not":               {"{prefer: 2025}", "", words{"index:2019"}, nil},
		"it is not allowed":         {"{prefer: 2025, allow: [2022]}", "", words{"index:2022"}, nil},
		"an image is unread":        {"{prefer: 2025}", "", words{"index:2022", "missing:1"}, nil},
		"an image names no build":   {"{prefer: 2025}", "", words{"single:windows"}, nil},
		"the pod is tied to a node": {"{prefer: 2025}", `spec: {nodeName: "2022"}`, words{"index:2022"}, nil},
	} {
		var preferred words
		for _, p := range podspec.Preferences(Decide(Cluster("builds: "+c.builds, mixed()...), Pod(c.overlay, c.images...), nil).Pod) {
			NewWithT(t).Expect(p).To(And(HaveField("Weight", BeEquivalentTo(100)), HaveField("Preference.MatchExpressions", ConsistOf(HaveField("Key", corev1.LabelWindowsBuild)))))
			preferred = append(preferred, p.Preference.MatchExpressions[0].Values...)
		}
		NewWithT(t).Expect(preferred).To(Equal(c.want), name)
	}
	NewWithT(t).Expect(Config("{builds: {prefer: 2025, allow: [2022]}, rules: [{name: r, builds: {prefer: 2025}}]}").IgnoredPreferences()).To(ConsistOf("spec.builds.prefer"))
}

func TestBuildsUnderHyperV(t *testing.T) {
	hosts := func(traits ...Trait) nodes {
		return nodes{Node("2022", append(traits, OffersHyperV)...), Node("2025", OffersHyperV)}
	}
	in := func(builds string, all nodes, build string) situation {
		return situation{
			policy: HyperVPolicy + "\nbuilds: " + builds, nodes: all, pod: Pod(AsksHyperV, "index:2022_2025"), outcome: Placed, class: "windows-" + build + "-hyperv", on: words{build},
		}
	}
	check(t, map[string]situation{
		"allow picks the host":           in("{allow: [2022]}", hosts(), "2022"),
		"so does prefer":                 in("{prefer: 2022}", hosts(), "2022"),
		"unless that host takes no pods": in("{prefer: 2022}", hosts(Cordoned), "2025"),
	})
}
