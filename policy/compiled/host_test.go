package compiled_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestWhichNodesOfferHyperV(t *testing.T) {
	const emptyValue = `hyperV: {nodeSelector: {hyperv: ""}}`
	for name, c := range map[string]struct {
		policy string
		node   *corev1.Node
		offers bool
	}{
		"the label":               {HyperVPolicy, Node("2022", OffersHyperV), true},
		"another value":           {HyperVPolicy, Node("2022", Label("hyperv", "no")), false},
		"no label is not empty":   {emptyValue, Node("2022"), false},
		"a Linux node":            {HyperVPolicy, Node("linux", OffersHyperV), false},
		"a policy with no hyperV": {"", Node("2022", OffersHyperV), false},
	} {
		config := Config(c.policy)
		host := config.HostOf(c.node)
		NewWithT(t).Expect(host.HyperV).To(Equal(c.offers), name)
		NewWithT(t).Expect(len(config.ClassesOf(host)) > 1).To(Equal(c.offers), name)
	}
}

func TestWhichImagesNeedARebuild(t *testing.T) {
	const auto, process, hyperV = v1alpha1.IsolationAuto, v1alpha1.IsolationProcess, v1alpha1.IsolationHyperV
	plain, withHyperV := Node("2025"), Node("2025", OffersHyperV)
	for name, c := range map[string]struct {
		image     string
		nodes     []*corev1.Node
		isolation v1alpha1.Isolation
		needed    bool
	}{
		"its own build":                      {"index:2025", []*corev1.Node{plain}, process, false},
		"an older one that the host runs":    {"index:2022", []*corev1.Node{plain}, process, false},
		"but not in a VM":                    {"index:2022", []*corev1.Node{withHyperV}, hyperV, true},
		"a guest's":                          {"index:2019", []*corev1.Node{withHyperV}, auto, false},
		"but not under process isolation":    {"index:2019", []*corev1.Node{withHyperV}, process, true},
		"nor without Hyper-V":                {"index:2019", []*corev1.Node{plain}, auto, true},
		"no rebuild gives a node Hyper-V":    {"index:2025", []*corev1.Node{plain}, hyperV, false},
		"but one suits the node that has it": {"index:2025", []*corev1.Node{plain, Node("2022", OffersHyperV)}, hyperV, true},
		"another architecture":               {"index:2025.arm64", []*corev1.Node{plain}, process, true},
	} {
		config := Config(GuestPolicy)
		var hosts []compiled.Host
		for _, node := range c.nodes {
			hosts = append(hosts, config.HostOf(node))
		}
		images, _ := config.Images(Pod("", c.image), Answers([]string{c.image}))
		NewWithT(t).Expect(len(config.NeedingRebuild(images, hosts, c.isolation)) > 0).To(Equal(c.needed), name)
	}
}

func TestWhichBuildsAreKnown(t *testing.T) {
	g, config := NewWithT(t), Config("compatibility: [{host: 27000, runs: [2025]}]")
	g.Expect(config.Knows(platform.Server2019)).To(BeTrue())
	g.Expect(config.Knows(27000)).To(BeTrue())
	g.Expect(config.Knows(28000)).To(BeFalse())
}

func TestWhatAClassIs(t *testing.T) {
	g := NewWithT(t)
	for name, want := range map[string]v1alpha1.Isolation{
		"windows-2022-hyperv":     v1alpha1.IsolationHyperV,
		"windows-2022-hyperv-big": v1alpha1.IsolationHyperV,
		"windows-hyperv-":         v1alpha1.IsolationProcess,
		"hyperv":                  v1alpha1.IsolationProcess,
	} {
		g.Expect(compiled.IsolationOf(name)).To(Equal(want), name)
	}
	config := Config(GuestPolicy)
	var guests []string
	for _, class := range append(config.ClassesOf(config.HostOf(Node("2022", OffersHyperV))), config.GenericClass()) {
		if class.IsGuest() {
			guests = append(guests, class.Name)
		}
	}
	g.Expect(guests).To(ConsistOf("windows-2019-on-2022-hyperv"))
}

func TestAPreferenceIsIgnoredOnlyOutsideItsAllow(t *testing.T) {
	for spec, ignored := range map[string]int{
		"":                                      0,
		"rules: [{name: r}]":                    0,
		"builds: {allow: [2022]}":               0,
		"builds: {allow: [2022], prefer: 2022}": 0,
		"builds: {allow: [2022], prefer: 2025}": 1,
	} {
		NewWithT(t).Expect(Config(spec).IgnoredPreferences()).To(HaveLen(ignored), spec)
	}
}

func TestAnAllowListIsUnavailableIfNoneOfItsBuildsHasANode(t *testing.T) {
	cluster := Cluster(`{builds: {allow: [20222]}, pools: [{build: 2025}], rules: [
	  {name: pooled, builds: {allow: [2025]}}, {name: partly, builds: {allow: [2019, 2022]}}, {name: free, builds: {prefer: 2019}}, {name: gone, builds: {allow: [2019]}}]}`,
		Node("linux"), Node("2022"))
	NewWithT(t).Expect(cluster.Config().UnavailableBuilds(cluster.Platforms())).To(And(HaveLen(2), HaveKey("spec.builds.allow"), HaveKey(ContainSubstring("gone"))))
}
