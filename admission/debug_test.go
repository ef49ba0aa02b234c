package admission_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/test/support/fixture"
)

// byName takes what an image holds from its name.
type byName struct{ source }

func (byName) Images(_ context.Context, _ *policy.Config, _ *corev1.Pod, names []string) policy.Answers {
	return fixture.Answers(names)
}

func TestDebugContainers(t *testing.T) {
	const linux, windows = `{"name": "shell", "image": "index:linux"}`, `{"name": "cmd", "image": "index:2022"}`
	podWith := func(debug string) string {
		return `{"spec": {"nodeName": "2022", "containers": [{"name": "a", "image": "index:2019"}], "ephemeralContainers": [` + debug + `]}}`
	}
	for name, c := range map[string]struct {
		policy, subResource, was, is string
		warns                        bool
	}{
		"one of another OS":          {"", "ephemeralcontainers", "", linux, true},
		"one that the node runs":     {"", "ephemeralcontainers", "", windows, false},
		"one that cannot be read":    {"", "ephemeralcontainers", "", `{"name": "x", "image": "missing:1"}`, false},
		"one that was added earlier": {"", "ephemeralcontainers", linux, linux + "," + windows, false},
		"another update":             {"", "status", "", linux, false},
		"a pod where winfit is off":  {"mode: Disabled", "ephemeralcontainers", "", linux, false},
	} {
		g := NewWithT(t)
		hooks := &admission.Webhooks{Source: byName{source{cluster: fixture.Cluster(c.policy, fixture.Node("2022"))}}}
		body := fmt.Sprintf(`{"request": {"uid": "u", "operation": "UPDATE", "kind": {"kind": "Pod"}, "subResource": %q, "oldObject": %s, "object": %s}}`,
			c.subResource, podWith(c.was), podWith(c.is))
		var review admissionv1.AdmissionReview
		g.Expect(json.Unmarshal(ask(t, hooks.CheckDebugContainers(), strings.NewReader(body)).Body.Bytes(), &review)).To(Succeed())
		g.Expect(review.Response.Allowed).To(BeTrue(), name)
		if c.warns {
			g.Expect(review.Response.Warnings).To(ConsistOf(ContainSubstring(`"shell" (index:linux)`)), name)
		} else {
			g.Expect(review.Response.Warnings).To(BeEmpty(), name)
		}
	}
}
