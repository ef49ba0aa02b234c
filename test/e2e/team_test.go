package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

func exitWith(status int) OmegaMatcher {
	return MatchError(ContainSubstring(fmt.Sprint("exit status ", status)))
}

func TestATeamNeedsOnlyTheReaderRoleAndView(t *testing.T) {
	e := newEnv(t, withControllers(), "", linuxNode(), node2019(), node2022())
	e.create(deployment("crm", 1, "spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}", image2019), deployment("shop", 1, "", image2022))
	e.kubectl("create", "rolebinding", "view", "-n", namespace, "--clusterrole=view", "--serviceaccount="+namespace+":default")
	kubeconfig := fixture.Must(e.KubeconfigOf(t.Context(), namespace, "default"))
	asTeam := func(args ...string) (stdout, stderr string, err error) {
		return process.Output(t.Context(), filepath.Join(bin, "kubectl-winfit"), append(args, "-n", namespace, "--kubeconfig="+kubeconfig)...)
	}
	_, stderr, err := asTeam("audit")
	e.Expect(err).To(exitWith(2))
	e.Expect(stderr).To(ContainSubstring("winfit-reader"))

	readers := `rbac.readers=[{"kind": "ServiceAccount", "namespace": "` + namespace + `", "name": "default"}]`
	e.kubectl("apply", "-f", e.file(e.mustHelm("template", "winfit", chart, "--show-only=templates/reader.yaml", "--set-json", readers)))
	e.Eventually(func() error { _, _, err := asTeam("explain", "deploy/shop"); return err }).Should(Succeed())
	for command, want := range map[string]string{
		"explain deploy/shop":   "team/shop: Starts",
		"audit":                 "1 of 2 workloads at risk: 1 NotRunning",
		"plan --add-build 2025": "Workloads: 2 Stays",
		"report --to 2022":      "rebuild " + image2019,
	} {
		e.Eventually(func(g Gomega) {
			stdout, stderr, err := asTeam(strings.Fields(command)...)
			g.Expect(err).NotTo(HaveOccurred())
			g.Expect(stdout).To(ContainSubstring(want))
			g.Expect(stderr).To(ContainSubstring("taken to be running"))
			g.Expect(stderr).NotTo(Or(ContainSubstring("you may not"), ContainSubstring("not admitting")))
		}).Should(Succeed(), command)
	}

	t.Log("With no right to a dry run, the configuration tells that winfit has gone.")
	e.kubectl("delete", "mutatingwebhookconfiguration", "00-winfit")
	_, stderr, _ = asTeam("audit")
	e.Expect(stderr).To(HavePrefix("Note: winfit is not admitting pods"))
}

func TestThePluginFindsOutWhetherWinfitIsThere(t *testing.T) {
	e := newEnv(t, apiOnly(), "takeOver: {selectors: [agentpool]}", linuxNode(), node2022())
	e.create(deployment("mailer", 1, "spec: {nodeSelector: {agentpool: win19}}", image2022), deployment("api", 1, "spec: {nodeSelector: {kubernetes.io/os: linux}}", linuxImage))
	commands := []string{"audit", "explain deploy/mailer", "plan --add-build 2025"}
	run := func(command string) (stderr string, err error) {
		_, stderr, err = e.plugin(append(strings.Fields(command), "-n", namespace)...)
		return stderr, err
	}
	for _, command := range commands {
		e.Expect(run(command)).To(BeEmpty(), command)
	}
	e.must(e.manager.Stop())
	for _, command := range commands {
		stderr, err := run(command)
		e.Expect(err).To(exitWith(1), command)
		e.Expect(stderr).To(HavePrefix("Note: winfit is not admitting pods"), command)
	}
	for _, command := range []string{"explain deploy/api", "report --to 2022"} {
		e.Expect(run(command)).To(HavePrefix("Note: winfit is not admitting pods"), command)
	}
}

func TestExplainAsksTheAPIServer(t *testing.T) {
	e := newEnv(t, apiOnly(), "", linuxNode(), node2022())
	e.kubectl("create", "-f", e.file(`
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: house}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]},
  validations: [
    {expression: "object.metadata.labels.app != 'strict' || !has(object.spec.runtimeClassName)", message: no classes here},
    {expression: "object.metadata.labels.app != 'banned'", message: not that app},
    {expression: "object.metadata.labels.app != 'db' || object.metadata.labels['statefulset.kubernetes.io/pod-name'] == 'db-0'"},
    {expression: "has(object.metadata.generateName) && object.metadata.ownerReferences[0].kind in ['ReplicaSet', 'StatefulSet']", message: no bare pods}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: house}, spec: {policyName: house, validationActions: [Deny]}}`))
	set := fixture.Overlay(&appsv1.StatefulSet{ObjectMeta: named("db")}, "spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}")
	set.Spec.Selector, set.Spec.Template = templateOf("db", "spec: {containers: [{volumeMounts: [{name: data, mountPath: /data}]}]}", image2022)
	e.create(set, deployment("strict", 1, "", image2022), deployment("banned", 1, "", image2022), deployment("shop", 1, "", image2022),
		deployment("early", 1, "spec: {priorityClassName: later}", image2022))
	explain := func(name string) func() string {
		return func() string {
			stdout, stderr, err := e.plugin("explain", "-n", namespace, name)
			return fmt.Sprint("passes: ", err == nil, "\n", stderr, stdout)
		}
	}
	e.Eventually(explain("deploy/strict")).Should(And(HavePrefix("passes: false"), MatchRegexp("Denied: .*no classes here; the pod as written would pass")))
	e.Expect(explain("deploy/banned")()).To(And(HavePrefix("passes: false"), ContainSubstring("would not pass either")))
	e.Expect(explain("deploy/early")()).To(HavePrefix("passes: true\nNote: the API server could not be asked"))
	for _, name := range []string{"deploy/shop", "sts/db"} {
		e.Expect(explain(name)()).To(And(HavePrefix("passes: true"), Not(ContainSubstring("Note:"))))
	}
}
