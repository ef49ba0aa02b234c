package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/simnode"
)

// oldFleet creates Deployments as real fleets have them, and returns their names.
func (e *env) oldFleet() (names []string) {
	e.create(fixture.Overlay(&nodev1.RuntimeClass{}, `{metadata: {name: house-2019}, handler: runhcs-wcow-process,
	  scheduling: {nodeSelector: {kubernetes.io/os: windows, node.kubernetes.io/windows-build: 10.0.17763}}}`))
	e.Eventually(e.classOf(barePod("p", "spec: {runtimeClassName: house-2019}", imageForAll))).Should(Equal("house-2019"))
	for kind, template := range map[string][2]string{
		"bare":     {"", image2022},
		"os":       {"spec: {nodeSelector: {kubernetes.io/os: windows}}", imageForAll},
		"build":    {"spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}", imageForAll},
		"pool":     {"spec: {nodeSelector: {agentpool: win22}}", image2022},
		"affinity": {"spec: {" + fixture.Required("{matchExpressions: [{key: agentpool, operator: In, values: [win19, win22]}]}") + "}", image2022},
		"class":    {"spec: {runtimeClassName: house-2019}", imageForAll},
	} {
		for _, name := range []string{kind + "-a", kind + "-b"} {
			e.create(deployment(name, 1, template[0], template[1]))
			names = append(names, name)
		}
	}
	e.create(deployment("legacy", 1, "", image2019), daemonSet("agent", "spec: {nodeSelector: {kubernetes.io/os: windows}}", imageForAll))
	return append(names, "legacy")
}

// on2025 waits until each Deployment's pod runs, and returns those that are on the new build.
func (e *env) on2025(apps []string) (moved []string) {
	for _, app := range apps {
		e.Eventually(e.states(app)).Should(ConsistOf(HavePrefix("Running")), app)
		if strings.Contains(e.states(app)()[0], "win-2025") {
			moved = append(moved, app)
		}
	}
	return moved
}

func (e *env) restartAll() { e.kubectl("delete", "pods", "--all", "-n", namespace) }

// workloadsBy runs the plugin, and sorts the names of its items by one of their fields.
func (e *env) workloadsBy(field string, args ...string) map[string][]string {
	stdout, stderr, _ := e.plugin(append(args, "-o", "json")...)
	var output struct{ Items []map[string]json.RawMessage }
	e.Expect(json.Unmarshal([]byte(stdout), &output)).To(Succeed(), stderr)
	names := map[string][]string{}
	for _, item := range output.Items {
		value := strings.Trim(string(item[field]), `"`)
		names[value] = append(names[value], strings.Trim(string(item["name"]), `"`))
	}
	return names
}

func (e *env) policyFile(policy string) string {
	spec := fixture.Spec(policy)
	spec.Registries = []v1alpha1.Registry{e.registry.Mirror()}
	return e.file(fmt.Sprintf(`{"apiVersion": "winfit.io/v1alpha1", "kind": "RuntimeClassPolicy", "metadata": {"name": "default"}, "spec": %s}`, fixture.Must(json.Marshal(spec))))
}

func TestAFleetMovesByEditsOfThePolicyAlone(t *testing.T) {
	const (
		heldBack = "builds: {allow: [2019, 2022]}\n"
		canary   = heldBack + `rules: [{name: canary, percent: %d, builds: {allow: [2025]},
		  takeOver: {selectors: [node.kubernetes.io/windows-build, agentpool], classes: [house-2019]}}]`
	)
	inPool := func(node simnode.Node, pool string) simnode.Node {
		node.Labels = map[string]string{"agentpool": pool}
		return node
	}
	e := newEnv(t, withControllers(), heldBack, linuxNode(), inPool(node2019(), "win19"), inPool(node2022(), "win22"))
	e.openWebhookTo(v1alpha1.SkipsOwnClasses)
	apps := e.oldFleet()
	e.on2025(apps)
	before := e.workloadsBy("state", "report", "--to=2025")
	e.Expect(before["NeedsRebuild"]).To(ConsistOf("legacy"))
	e.Expect(before["Ready"]).To(ConsistOf("agent", "bare-a", "bare-b", "os-a", "os-b"))
	e.Expect(before["NeedsEdit"]).To(HaveLen(8))

	t.Log("New nodes join, everything restarts, and only the DaemonSet lands on them.")
	e.join(inPool(node2025(), "win25"))
	e.restartAll()
	e.Expect(e.on2025(apps)).To(BeEmpty())
	e.Eventually(e.states("agent")).Should(And(HaveLen(3), HaveEach(HavePrefix("Running"))))

	t.Log("A canary moves just the workloads that plan names, and rolls back.")
	planned := e.workloadsBy("effect", "plan", "--policy", e.policyFile(fmt.Sprintf(canary, 25)))
	e.Expect(planned).To(And(HaveLen(2), HaveKeyWithValue("Moves", Not(BeEmpty())), HaveKeyWithValue("Stays", Not(BeEmpty()))))
	e.setPolicy(fmt.Sprintf(canary, 25))
	e.restartAll()
	e.Expect(e.on2025(apps)).To(ConsistOf(planned["Moves"]))
	e.Expect(e.workloadsBy("effect", "plan", "--policy", e.policyFile(heldBack))["Moves"]).To(ConsistOf(planned["Moves"]))
	e.setPolicy(heldBack)
	e.restartAll()
	e.Expect(e.on2025(apps)).To(BeEmpty())

	t.Log("At 100% the old nodes are drained, and all runs but what the report named.")
	e.setPolicy(fmt.Sprintf(canary, 100))
	e.kubectl("drain", "win-2019", "win-2022", "--ignore-daemonsets")
	for _, node := range []string{"win-2019", "win-2022"} {
		e.must(e.fleet.Leave(t.Context(), node))
	}
	others := slices.DeleteFunc(apps, func(app string) bool { return app == "legacy" })
	e.Expect(e.on2025(others)).To(ConsistOf(others))
	e.Eventually(e.states("legacy")).Should(ConsistOf("Pending windows"))
	e.Expect(e.workloadsBy("state", "report", "--to=2025")).To(And(HaveKeyWithValue("Done", ContainElements(others)), HaveKeyWithValue("NeedsRebuild", ConsistOf("legacy"))))
	generations, _ := e.kubectl("get", "deployments,daemonsets", "-n", namespace, "-o", "jsonpath={.items[*].metadata.generation}")
	e.Expect(strings.Fields(generations)).To(HaveEach("1"))
}
