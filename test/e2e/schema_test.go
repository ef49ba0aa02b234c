package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
)

func TestABadPolicyIsRefusedByItsField(t *testing.T) {
	e := newCluster(t, apiOnly())
	e.installWinfit()
	e.checkSchema()
}

// checkSchema has the API server judge good and bad policies.
func (e *env) checkSchema() {
	const vm = "hyperV: {nodeSelector: {}, "
	apply := func(name, spec string) error {
		_, _, err := e.RunKubectl(e.t.Context(), "create", "--dry-run=server", "-f",
			e.file("apiVersion: winfit.io/v1alpha1\nkind: RuntimeClassPolicy\nmetadata: {name: "+name+"}\nspec: {"+spec+"}"))
		return err
	}
	e.Expect(apply("second", "")).To(MatchError(ContainSubstring("spec.rules")))
	e.Expect(apply("default", "pools: [{build: 2019}, {build: LTSC2022}, {build: 10.0.20348.2340}, {build: 26100}]")).To(Succeed())
	e.Expect(apply("default", fixture.LargestPolicy())).To(Succeed())
	for _, build := range []string{"lstc2019", "ltsc2021", "2021", `"2021"`, "win22", "10.0", `"10.0.2022"`, "2022.0.1"} {
		e.Expect(apply("default", "compatibility: [{host: 2025, runs: ["+build+"]}]")).To(MatchError(ContainSubstring("must be a Windows build, such as")), build)
	}
	for spec, field := range map[string]string{
		"mode: enforce":                                                                 "spec.mode",
		"pools: [{build: lstc2019}]":                                                    "spec.pools[0].build",
		"pools: [{build: 2021}]":                                                        "spec.pools[0].build",
		"pools: [{build: 2022, labels: {'a b': c}}]":                                    "spec.pools[0].labels",
		"compatibility: [{host: 2025, runs: [soon]}]":                                   "spec.compatibility[0].runs[0]",
		"rules: [{name: a}, {name: a}]":                                                 "spec.rules[1]",
		"classes: {prefix: my-hyperv}":                                                  "spec.classes.prefix",
		"classes: {prefix: Win}":                                                        "spec.classes.prefix",
		"classes: {processHandler: a.b}":                                                "spec.classes.processHandler",
		"classes: {retireAfter: 1d}":                                                    "spec.classes.retireAfter",
		"classes: {tolerations: [{value: x}]}":                                          "spec.classes.tolerations[0]",
		"images: [{match: x, platforms: ['linux:2019']}]":                               "spec.images[0].platforms[0]",
		"registries: [{host: 'https://r.example.com'}]":                                 "spec.registries[0].host",
		"repair: {maxPerMinute: 0}":                                                     "spec.repair.maxPerMinute",
		vm + "handler: runhcs-wcow-process}":                                            "must differ from classes.processHandler",
		vm + "guests: [{build: 2019, handler: runhcs-wcow-process}]}":                   "must differ from classes.processHandler",
		vm + "overhead: {memory: 512m}}":                                                "spec.hyperV.overhead.memory",
		"hyperV: {}":                                                                    "spec.hyperV.nodeSelector",
		vm + "overhead: {memory: -1Gi}}":                                                "spec.hyperV.overhead.memory",
		vm + "sizes: [{name: a, cpu: 1, memory: 2048}]}":                                "spec.hyperV.sizes[0].memory",
		vm + "sizes: [{name: a, cpu: 1, memory: 1Gi}, {name: a, cpu: 2, memory: 2Gi}]}": "spec.hyperV.sizes[1]",
		vm + "sizes: [{name: a, cpu: 1, memory: 1Gi, handlerSuffix: " + strings.Repeat("x", 50) + "}]}": "handlerSuffix",
		"rules: [{name: a, podSelector: {matchExpressions: [{key: a, operator: In}]}}]":                 "matchExpressions[0]",
		"pools: [" + strings.Repeat("{build: 2022}, ", 65) + "]":                                        "at most 64",
	} {
		e.Expect(apply("default", spec)).To(MatchError(ContainSubstring(field)), spec)
	}
}

func TestEveryExampleIsAWorkingPolicy(t *testing.T) {
	e := newEnv(t, apiOnly(), "", linuxNode(), node2019(), node2025().WithHyperV(nil))
	e.applyEveryExample()
}

func (e *env) applyEveryExample() {
	examples := fixture.Must(filepath.Glob(root + "/deploy/examples/*.yaml"))
	e.Expect(examples).To(HaveLen(4))
	for _, example := range examples {
		e.kubectl("delete", "runtimeclasspolicy", "default")
		e.kubectl("apply", "-f", example)
		e.must(install.AwaitPolicy(e.t.Context(), e.Cluster))
		e.Expect(e.status().Conditions).To(ConsistOf(HaveField("Reason", "MatrixApplied")), example)
	}
}

func TestAnInvalidEntryStopsNothingElse(t *testing.T) {
	e := newEnv(t, apiOnly(), "compatibility: [{host: 2025, runs: [2019]}, {host: 10.0.26100, runs: [2025]}]", linuxNode(), node2025())
	const fault = "spec.compatibility[1].host: two rows have the same host build, 2025"
	e.Expect(e.status()).To(haveCondition("Ready", fault))
	e.Eventually(func() (*corev1.Pod, error) { return e.admitted(barePod("p", "", image2019)) }).
		Should(HaveField("Annotations", HaveKeyWithValue(v1alpha1.OutcomeAnnotation, "Placed")), "the first row holds")
	_, notes, err := e.plugin("explain", "--image", image2019)
	e.must(err)
	e.Expect(notes).To(ContainSubstring(fault))

	e.setPolicy("")
	e.Expect(e.status().Conditions).To(ConsistOf(HaveField("Reason", "MatrixApplied")))
}
