package workload_test

import (
	"os"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/policy/workload"
	"github.com/winfit/winfit/test/support/fixture"
)

func TestTheChartAndTheDocsHaveTheKnownKinds(t *testing.T) {
	g, page := NewWithT(t), string(fixture.Must(os.ReadFile("../../docs/pipelines.md")))
	var hook registrationv1.ValidatingWebhook
	for document := range strings.SplitSeq(string(fixture.Must(os.ReadFile("../../deploy/install.yaml"))), "\n---\n") {
		var configuration registrationv1.ValidatingWebhookConfiguration
		if yaml.Unmarshal([]byte(document), &configuration) == nil && configuration.Kind == "ValidatingWebhookConfiguration" {
			hook = configuration.Webhooks[0]
		}
	}
	var inChart, applied []string
	for _, rule := range hook.Rules {
		for _, resource := range rule.Resources {
			inChart = append(inChart, resource+"."+rule.APIGroups[0])
		}
	}
	for _, r := range workload.Known() {
		g.Expect(page).To(MatchRegexp(`(?m)^\|.*%s.*\b%s\b`, r.Group, r.Kind))
		if r.IsApplied() {
			applied = append(applied, r.Plural+"."+r.Group)
			g.Expect(hook.MatchConditions).To(ContainElement(HaveField("Expression", ContainSubstring("object.?"+strings.Join(r.Path()[:2], ".?")))))
		}
	}
	g.Expect(inChart).To(ConsistOf(applied))
}
