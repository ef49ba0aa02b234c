package verify

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/test/support/fixture"
)

func TestWhatADisagreementCallsFor(t *testing.T) {
	for name, c := range map[string]struct {
		node, policy, class, image string
		cause                      Cause
		patch, advice              string
	}{
		"an old pause image":       {"2025", fixture.HyperVPolicy, "windows-2025-hyperv", "2025", ImageRefused, "null", "pause 3.10.2"},
		"a VM of an older build":   {"2025", fixture.HyperVPolicy, "windows-2025-hyperv", "2022", "", "null", "sandbox image"},
		"no Hyper-V anywhere":      {"2022", fixture.HyperVPolicy, "windows-2022-hyperv", "2022", VMFailed, `{"spec": {"hyperV": null}}`, "are denied"},
		"a host's only image":      {"2025", "compatibility: [{host: 2025, runs: [2022]}]", "windows-2025", "2022", ImageRefused, "null", "no policy can fix"},
		"more than winfit expects": {"2022", "", "windows-2022", "2019", "", `{"spec": {"compatibility": [{"host": "10.0.20348", "runs": ["10.0.17763", "10.0.20348"]}]}}`, ""},
	} {
		g, state := NewWithT(t), cluster.Empty()
		state.Nodes = []*corev1.Node{fixture.Node(c.node, fixture.OffersHyperV)}
		snapshot := state.WithPolicy(fixture.Spec(c.policy), true)
		report := Plan(snapshot, Images("nanoserver"))
		odd := report.where(func(t *Trial) bool { return t.Class == c.class && t.ImageBuild == c.image })[0]
		if odd.Observed, odd.Cause = Starts, c.cause; c.cause != "" {
			odd.Observed = Fails
		}
		report.Suggest(snapshot.Cluster.Config(), state.Nodes)
		g.Expect(report.Passes()).To(BeFalse(), name)
		g.Expect(json.Marshal(report.Patch)).To(MatchJSON(c.patch), name)
		g.Expect(append(report.Advice, "")).To(ContainElement(ContainSubstring(c.advice)), name)
	}
}

func TestRefusalsAloneDoNotPass(t *testing.T) {
	NewWithT(t).Expect((&Report{Items: []*Trial{{Predicted: Fails, Observed: Fails}, {Predicted: Starts, Observed: NotTested}}}).Passes()).To(BeFalse())
}
