package policy_test

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	. "github.com/winfit/winfit/policy/v1alpha1"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestSkips(t *testing.T) {
	skipped := func(overlay string) situation {
		return situation{nodes: mixed(), pod: Pod(overlay, "index:2019"), outcome: Skipped, unchanged: true, also: func(g *WithT, pod *corev1.Pod) {
			g.Expect(pod.Annotations).NotTo(HaveKey(OutcomeAnnotation))
		}}
	}
	inNamespace, disabled := skipped(""), skipped("")
	inNamespace.namespace, disabled.policy = map[string]string{SkipLabel: "true"}, "mode: Disabled"
	check(t, map[string]situation{
		"a mirror pod":       skipped(`metadata: {annotations: {kubernetes.io/config.mirror: x}}`),
		"the label":          skipped(`metadata: {labels: {winfit.io/skip: "True"}}`),
		"kube-system":        skipped(`metadata: {namespace: kube-system}`),
		"OpenShift's":        skipped(`metadata: {namespace: openshift-dns}`),
		"winfit's namespace": skipped(`metadata: {namespace: winfit-system}`),
		"its own class":      skipped(`spec: {runtimeClassName: windows}`),
		"a Linux selector":   skipped(`spec: {nodeSelector: {beta.kubernetes.io/os: linux}}`),
		"its namespace":      inNamespace,
		"mode Disabled":      disabled,
	})
}

func TestSystemNamespacesCanBeIncluded(t *testing.T) {
	in := func(namespace, image string, outcome Outcome, on ...string) situation {
		return situation{
			policy: `{includeNamespaces: ["openshift-must-*", "*-system"], onNoFit: Deny, onUnresolved: Deny}`, nodes: mixed(),
			pod: Pod("metadata: {namespace: "+namespace+"}", image), outcome: outcome, on: on, unchanged: len(on) == 0,
		}
	}
	check(t, map[string]situation{
		"kube-system":         in("kube-system", "index:linux", Linux, "linux"),
		"by a pattern":        in("openshift-must-gather-x", "index:linux", Linux, "linux"),
		"no other":            in("openshift-dns", "index:linux", Skipped),
		"never winfit's own":  in("winfit-system", "index:linux", Skipped),
		"and never to a deny": in("kube-system", "missing:1", Unresolved),
	})
}

func TestModesAndRules(t *testing.T) {
	const rules = `{mode: Disabled, rules: [
	  {name: canary, podSelector: {matchExpressions: [{key: canary, operator: Exists}]}, mode: Audit, onNoFit: Deny},
	  {name: team, namespaceSelector: {matchLabels: {team: a}}, mode: Enforce, setPodOS: true}]}`
	teamA := map[string]string{"team": "a"}
	podOS := func(want *corev1.PodOS) func(*WithT, *corev1.Pod) {
		return func(g *WithT, pod *corev1.Pod) { g.Expect(pod.Spec.OS).To(Equal(want)) }
	}
	check(t, map[string]situation{
		"no rule matches": {policy: rules, nodes: mixed(), pod: Pod("", "index:2019"), outcome: Skipped, unchanged: true},
		"a rule overrides": {
			policy: rules, namespace: teamA, nodes: mixed(), pod: Pod("", "index:2019"),
			outcome: Placed, class: "windows-2019", on: words{"2019"}, also: podOS(&corev1.PodOS{Name: corev1.Windows}),
		},
		"spec.os would make the pod invalid": {
			policy: rules, namespace: teamA, nodes: mixed(), pod: Pod(`spec: {containers: [{securityContext: {privileged: false}}]}`, "index:2019"),
			outcome: Placed, class: "windows-2019", on: words{"2019"}, also: podOS(nil), warns: "containers[a].securityContext.privileged",
		},
		"the first match wins, and Audit denies nothing": {
			policy: rules, namespace: teamA, nodes: mixed(), outcome: Waiting, unchanged: true,
			pod: Pod(`metadata: {labels: {canary: ""}, annotations: {winfit.io/isolation: hyperv, winfit.io/refuse: old}}`, "index:2019"),
			also: func(g *WithT, pod *corev1.Pod) {
				g.Expect(pod.Annotations).To(And(HaveKeyWithValue(OutcomeAnnotation, "Waiting"), Not(HaveKey(RefuseAnnotation))))
			},
		},
	})
}
