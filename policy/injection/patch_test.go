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
