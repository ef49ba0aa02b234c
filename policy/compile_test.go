package policy_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/runtimeclasses"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestAnInvalidEntryIsNamedAndLeftOutAlone(t *testing.T) {
	longKey := strings.Repeat("a", 254) + "/b"
	for field, c := range map[string]struct{ whole, valid string }{
		"spec.compatibility[1].host":    {"compatibility: [{host: 2025, runs: [2019]}, {host: 26100, runs: [2025]}]", "compatibility: [{host: 2025, runs: [2019]}]"},
		"spec.compatibility[0].runs[1]": {"compatibility: [{host: 2025, runs: [2019, soon]}]", ""},
		"spec.pools[0].build":           {"pools: [{build: 2021}, {build: 2019}]", "pools: [{build: 2019}]"},
		"spec.images[0].platforms[0]":   {"images: [{match: '*', platforms: [plan9]}]", ""},
		"spec.rules[0].podSelector":     {"rules: [{name: a, mode: Audit, podSelector: {matchExpressions: [{key: " + longKey + ", operator: DoesNotExist}]}}]", ""},
		"spec.hyperV.guests[1].build": {
			"hyperV: {nodeSelector: {}, guests: [{build: 2019, handler: a}, {build: 1809, handler: b}]}", "hyperV: {nodeSelector: {}, guests: [{build: 2019, handler: a}]}",
		},
	} {
		t.Run(field, func(t *testing.T) {
			g := NewWithT(t)
			g.Expect(policy.Compile(Spec(c.whole))).Error().To(MatchError(HavePrefix(field + ": ")))
			partial, valid, all := compiled.New(Spec(c.whole)), Config(c.valid), NodesOf("2025")
			g.Expect(partial.Invalid()).To(MatchError(HavePrefix(field + ": ")))

			matrix := runtimeclasses.Compute(partial, all)
			g.Expect(matrix).To(Equal(runtimeclasses.Compute(valid, all)))
			decide := func(config *policy.Config) policy.Decision {
				return Decide(policy.NewCluster(config, "", all, matrix.Over(nil)), Pod("", "index:2019"), nil)
			}
			g.Expect(decide(partial)).To(Equal(decide(valid)))
		})
	}
}
