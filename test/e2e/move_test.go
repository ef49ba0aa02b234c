package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/simnode"
)

const (
	to2025      = "migration: {to: 2025, takeOver: {selectors: [node.kubernetes.io/windows-build]}}"
	selects2019 = "spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}}"
	crashes     = "metadata: {annotations: {" + simnode.CrashesOn + ": " + simnode.WS2025 + "}}"
)

type results = map[string]string

func newMove(t *testing.T) *env {
	return newEnv(t, withControllers(), to2025, linuxNode(), node2019(), node2022(), node2025())
}

func statefulSet(name string, replicas int32, overlay string, images ...string) *appsv1.StatefulSet {
	s := &appsv1.StatefulSet{ObjectMeta: named(name), Spec: appsv1.StatefulSetSpec{Replicas: &replicas}}
	// With the type alone, the API server leaves rollingUpdate out.
	s.Spec.UpdateStrategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
	s.Spec.Selector, s.Spec.Template = templateOf(name, overlay, images...)
	return s
}

func moveArgs(kubeconfig string, more ...string) []string {
	return append([]string{"move", "-n", namespace, "--yes", "--soak=1s", "-o=json", "--kubeconfig=" + kubeconfig}, more...)
}

// moveAs runs kubectl winfit move, and returns each workload's result and what was printed.
func (e *env) moveAs(kubeconfig string, more ...string) (results, string, error) {
	stdout, stderr, err := process.Output(e.t.Context(), filepath.Join(bin, "kubectl-winfit"), moveArgs(kubeconfig, more...)...)
	return resultsIn(stdout), stderr, err
}

func resultsIn(output string) results {
	var summary struct {
		Items []struct{ Name, Result string }
	}
	if json.Unmarshal([]byte(output), &summary) != nil {
		return nil
	}
	found := results{}
	for _, item := range summary.Items {
		found[item.Name] = item.Result
	}
	return found
}

func (e *env) expectMove(want results, more ...string) (printed string) {
	e.t.Helper()
	got, printed, _ := e.moveAs(e.Kubeconfig, more...)
	e.Expect(got).To(Equal(want), printed)
	return printed
}

// awaitOn waits for a rollout to end with all its pods on one node.
func (e *env) awaitOn(node, kind, app string) {
	e.t.Helper()
	e.kubectl("rollout", "status", "-n", namespace, kind+"/"+app, "--timeout=3m")
	e.Eventually(e.states(app)).Should(HaveEach(HavePrefix("Running "+node)), app)
}

func (e *env) revisionOf(name string) string {
	return get[appsv1.Deployment](e, namespace, name).Annotations["deployment.kubernetes.io/revision"]
}

func TestATeamMovesEachKindAndGoesBack(t *testing.T) {
	e := newMove(t)
	cron := &batchv1.CronJob{ObjectMeta: named("nightly"), Spec: batchv1.CronJobSpec{Schedule: "@yearly"}}
	_, cron.Spec.JobTemplate.Spec.Template = templateOf("nightly", "spec: {restartPolicy: Never}", image2022)
	e.create(deployment("ledger", 2, selects2019, imageForAll), deployment("shop", 1, "", image2022), deployment("crm", 1, "", image2019),
		statefulSet("db", 2, "", image2022), cron, daemonSet("logs", selects2019, image2019))
	before := map[string]string{"ledger": "win-2019", "shop": "win-2022", "crm": "win-2019"}
	for app, node := range before {
		e.awaitOn(node, "deploy", app)
	}
	e.awaitOn("win-2022", "sts", "db")

	t.Log("The team has winfit-reader and edit, and no more.")
	account := "--serviceaccount=" + namespace + ":default"
	e.kubectl("create", "rolebinding", "edit", "-n", namespace, "--clusterrole=edit", account)
	e.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=winfit-reader", account)
	team := fixture.Must(e.KubeconfigOf(t.Context(), namespace, "default"))
	e.Eventually(func() error { _, _, err := e.moveAs(team, "--dry-run"); return err }).Should(Succeed())
	e.Expect(e.revisionOf("shop")).To(Equal("1"))

	seen := filepath.Join(e.Dir, "seen")
	got, printed, err := e.moveAs(team, "--parallel=2", "--", "sh", "-c", `echo "$WINFIT_KIND $WINFIT_NAMESPACE $WINFIT_NAME" >> `+seen)
	e.Expect(got).To(Equal(results{"ledger": "Moved", "shop": "Moved", "nightly": "Marked", "crm": "Skipped", "db": "Skipped"}), printed)
	e.Expect(err).To(exitWith(1))
	e.Expect(printed).To(And(ContainSubstring("daemonset/logs runs on the old nodes, and not on 2025"), ContainSubstring("no readiness probe")))
	e.Expect(readFile(seen)).To(ContainSubstring("Deployment team shop"))
	got, printed, err = e.moveAs(team, "sts/db", "deploy/shop", "--allow-downtime")
	e.Expect(got).To(Equal(results{"db": "Moved", "shop": "Done"}), printed)
	e.must(err)

	e.kubectl("create", "job", "-n", namespace, "--from=cronjob/nightly", "now")
	e.Eventually(func() []string { return e.workloadsBy("state", "report")["Done"] }).Should(ConsistOf("ledger", "shop", "db", "nightly"))

	t.Log("Both ways back.")
	e.kubectl("rollout", "undo", "-n", namespace, "deploy/shop")
	e.awaitOn("win-2022", "deploy", "shop")
	got, printed, err = e.moveAs(team, "--back", "--allow-downtime")
	e.Expect(got).To(Equal(results{"ledger": "PutBack", "db": "PutBack", "nightly": "PutBack", "shop": "Done", "crm": "Done"}), printed)
	e.must(err)
	e.awaitOn("win-2019", "deploy", "ledger")
	e.awaitOn("win-2022", "sts", "db")

	t.Log("An undo to the marked revision brings back no move in progress.")
	e.kubectl("rollout", "undo", "-n", namespace, "deploy/shop")
	e.awaitOn("win-2025", "deploy", "shop")
	e.expectMove(results{"shop": "Done"}, "deploy/shop")
	e.expectMove(results{"shop": "PutBack"}, "deploy/shop", "--back")
}

func TestWhatFailsIsPutBack(t *testing.T) {
	e := newMove(t)
	e.create(deployment("a-fonts", 2, crashes, image2022), statefulSet("b-db", 2, crashes, image2022), deployment("c-shop", 1, "", image2022))
	e.awaitOn("win-2022", "deploy", "a-fonts")
	e.awaitOn("win-2022", "sts", "b-db")
	e.awaitOn("win-2022", "deploy", "c-shop")
	oldPods := e.pods("a-fonts")
	template := get[appsv1.Deployment](e, namespace, "a-fonts").Spec.Template

	printed := e.expectMove(results{"a-fonts": "PutBack", "b-db": "NotTried", "c-shop": "NotTried"}, "--allow-downtime")
	e.Expect(printed).To(MatchRegexp(`failed: the pod a-fonts-\S+ on win-2025 has restarted: the container \w+ exited with 3`))
	e.Expect(e.pods("a-fonts")).To(Equal(oldPods))
	e.Expect(get[appsv1.Deployment](e, namespace, "a-fonts").Spec.Template).To(Equal(template))

	t.Log("The printed rule is one that the policy takes, and without it plan does not pass.")
	plan := []string{"plan", "--remove-build=2022"}
	e.Expect(e.workloadsBy("effect", plan...)["MayNotStart"]).To(ConsistOf("a-fonts"))
	rule := regexp.MustCompile(`(?m)^  - builds:\n(    .*\n)+`).FindString(printed)
	e.Expect(e.workloadsBy("effect", append(plan, "--policy", e.policyFile(to2025+"\nrules:\n"+rule))...)["Stranded"]).To(ConsistOf("a-fonts"))

	e.expectMove(results{"a-fonts": "Skipped", "b-db": "PutBack", "c-shop": "PutBack"}, "--allow-downtime", "--keep-going", "--", "false")
	e.awaitOn("win-2022", "sts", "b-db")
	e.Expect(e.workloadsBy("state", "report")["Failing"]).To(ConsistOf("a-fonts", "b-db", "c-shop"))

	t.Log("plan also goes by the pods of a workload that its team has marked.")
	e.kubectl("patch", "deploy/a-fonts", "-n", namespace, "--type=merge", "-p", `{"spec": {"template": {"metadata": {"annotations": {"winfit.io/move-to": "2025"}}}}}`)
	e.Eventually(e.states("a-fonts")).Should(ContainElement(HavePrefix("CrashLoopBackOff")))
	e.Expect(e.workloadsBy("effect", plan...)["MayNotStart"]).To(ContainElement("a-fonts"))

	t.Log("Pods that a house rule refuses end the wait.")
	e.kubectl("apply", "-f", e.file(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: house}, spec: {
	  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
	  validations: [{expression: "object.metadata.?labels.app.orValue('') != 'c-shop'", message: no shop}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: house}, spec: {policyName: house, validationActions: [Deny]}}`))
	e.Eventually(func() error { _, err := e.admitted(barePod("c-shop", "", image2022)); return err }).Should(HaveOccurred())
	e.Expect(e.expectMove(results{"c-shop": "PutBack"}, "deploy/c-shop")).To(ContainSubstring("no shop"))
}

func TestMoveChecksBeforeItWrites(t *testing.T) {
	e := newEnv(t, withControllers(), "", node2022(), node2025())
	refuses := func(words string) {
		t.Helper()
		_, printed, err := e.moveAs(e.Kubeconfig)
		e.Expect(err).To(exitWith(2))
		e.Expect(printed).To(ContainSubstring(words))
	}
	refuses("the policy has no migration")
	e.setPolicy(to2025)
	e.create(deployment("shop", 1, "", image2022))
	e.awaitOn("win-2022", "deploy", "shop")

	_, stderr, err := e.plugin("move", "-n", namespace)
	e.Expect(err).To(exitWith(2))
	e.Expect(stderr).To(ContainSubstring("give --yes"))
	e.setPolicy(to2025 + "\nmode: Audit")
	refuses("set it to Enforce")
	e.setPolicy(to2025)
	e.editNode("win-2025", func(node *corev1.Node) { node.Spec.Unschedulable = true })
	refuses("no node of 2025 is Ready")
	e.manager.Kill()
	refuses("winfit is not admitting pods")
	e.Expect(e.revisionOf("shop")).To(Equal("1"))
}
