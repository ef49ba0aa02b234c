package injection_test

import (
	"encoding/json"
	"testing"

	jsonapply "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/policy/injection"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestFieldsThatWeDoNotKnowSurvive(t *testing.T) {
	g := NewWithT(t)
	sent := Must(yaml.YAMLToJSON([]byte(`
metadata: {namespace: team, future: 1, annotations: {"a/b~c": kept}}
spec:
  future: 1
  nodeSelector: {}
  containers: [{name: a, image: "index:2022", future: 1}]
  tolerations: [{key: mine, operator: Exists, future: 1}]
  affinity:
    future: 1
    nodeAffinity:
      future: 1
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{future: 1, matchExpressions: [{key: mine, operator: DoesNotExist, future: 1}]}]`)))
	var decoded podfields.Pod
	g.Expect(json.Unmarshal(sent, &decoded)).To(Succeed())
	pod := Must(decoded.Core())

	operations := injection.Patch(pod, Decide(Cluster("", NodesOf("2022", "2025")...), pod, nil).Pod)
	patched := string(Must(Must(jsonapply.DecodePatch(Must(json.Marshal(operations)))).Apply(sent)))

	g.Expect(patched).To(MatchRegexp(`("future":1.*){8}`))
	g.Expect(patched).To(And(ContainSubstring(`"a/b~c":"kept"`), ContainSubstring(`"winfit.io/outcome":"Placed"`), ContainSubstring(`"NotIn"`)))
}

func TestAPatchMakesTheOnePodTheOther(t *testing.T) {
	const overhead, moreOverhead = "spec: {overhead: {cpu: 1}}", "spec: {overhead: {cpu: 2}}"
	for name, c := range map[string]struct {
		before, after string
		operations    int
	}{
		"the same overhead":     {overhead, overhead, 0},
		"another":               {overhead, moreOverhead, 1},
		"none":                  {overhead, "", 1},
		"an empty one":          {"spec: {overhead: {}}", "", 0},
		"a class that goes":     {"spec: {runtimeClassName: a}", "", 1},
		"a selector's value":    {"spec: {nodeSelector: {a: x, b: x}}", "spec: {nodeSelector: {a: x, b: z}}", 1},
		"an empty value":        {"spec: {nodeSelector: {a: x}}", `spec: {nodeSelector: {a: x, b: ""}}`, 1},
		"the last toleration":   {"spec: {tolerations: [{key: a}, {key: b}]}", "spec: {tolerations: [{key: a}]}", 1},
		"a toleration's period": {"spec: {tolerations: [{key: a, tolerationSeconds: 1}]}", "spec: {tolerations: [{key: a}]}", 2},
	} {
		g := NewWithT(t)
		before, after := Pod(c.before, "app"), Pod(c.after, "app")
		operations := injection.Patch(before, after)
		g.Expect(operations).To(HaveLen(c.operations), name)
		if c.operations > 0 {
			g.Expect(Patched(before, operations)).To(Equal(Patched(after, nil)), name)
		}
	}
}
