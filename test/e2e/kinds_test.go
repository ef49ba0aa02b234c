package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

// serveKind installs a CRD that takes any object.
func (e *env) serveKind(kind, group, version string) {
	name := strings.ToLower(kind) + "s"
	e.kubectl("apply", "-f", e.file(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s},
	  spec: {group: %[2]s, scope: Namespaced, names: {kind: %[3]s, plural: %[1]s},
	    versions: [{name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		name, group, kind, version)))
	e.kubectl("wait", "--for=condition=Established", "crd/"+name+"."+group)
}

func TestKindsOfOtherProjects(t *testing.T) {
	e := newEnv(t, apiOnly(), "", linuxNode(), node2019(), node2022())
	e.serveKind("Rollout", "argoproj.io", "v1alpha1")
	e.serveKind("ScaledJob", "keda.sh", "v1alpha1")
	e.serveKind("Farm", "example.com", "v2")
	apply := func(version, kind, name, spec string) (warnings string) {
		_, warnings = e.kubectl("apply", "-n", namespace, "-f", e.file(fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", version, kind, name, spec)))
		return warnings
	}
	template := func(image string) string {
		return `template: {spec: {containers: [{name: a, image: "` + image + `"}]}}`
	}

	t.Log("kubectl apply warns of a new template, and of nothing else.")
	e.Expect(apply("argoproj.io/v1alpha1", "Rollout", "portal", template(image2025))).To(ContainSubstring("is built for Windows Server 2025"))
	e.Expect(apply("argoproj.io/v1alpha1", "Rollout", "portal", "replicas: 3, "+template(image2025))).To(BeEmpty())
	e.Expect(apply("keda.sh/v1alpha1", "ScaledJob", "agents", "jobTargetRef: {"+template(image2022)+"}")).To(BeEmpty())
	e.Expect(apply("keda.sh/v1alpha1", "ScaledJob", "agents", "jobTargetRef: {"+template(image2025)+"}")).To(ContainSubstring(`ScaledJob "agents"`))
	apply("keda.sh/v1alpha1", "ScaledJob", "agents", "jobTargetRef: {"+template(image2019)+"}")
	e.create(deployment("lender", 0, "", image2022))
	e.Expect(apply("argoproj.io/v1alpha1", "Rollout", "shop", "workloadRef: {apiVersion: apps/v1, kind: Deployment, name: lender}")).To(BeEmpty())
	apply("example.com/v2", "Farm", "own", "workers: {"+template(image2025)+"}")

	t.Log("They have no pods, and the other known kinds are not served.")
	e.Expect(e.workloadsBy("risk", "audit", "-A")).To(HaveKeyWithValue("FitsNowhere", ConsistOf("portal")))
	e.Expect(e.workloadsBy("effect", "plan", "--remove-build=2019")).To(And(HaveKeyWithValue("Stranded", ConsistOf("agents", "portal")), HaveKeyWithValue("Stays", ConsistOf("lender", "shop"))))
	e.Expect(e.workloadsBy("state", "report", "--to=2025")).To(And(HaveKeyWithValue("NeedsRebuild", ConsistOf("agents")), HaveKeyWithValue("Ready", ContainElements("portal", "shop"))))
	e.Expect(e.workloadsBy("kind", "explain", "-n", namespace, "all")).To(HaveLen(3))
	e.Expect(e.explain("-n", namespace, "ro/shop").Outcome).To(Equal("Placed"))
	e.Expect(e.explain("-n", namespace, "farms", "own").Outcome).To(Equal("Waiting"))
	_, stderr, err := e.plugin("explain", "-n", namespace, "clonesets")
	e.Expect(err).To(MatchError(ContainSubstring("exit status 2")), stderr)

	t.Log("A kind that the user may not list is a note.")
	e.kubectl("create", "clusterrole", "reader", "--verb=get,list", "--resource=nodes,pods,replicationcontrollers,deployments,statefulsets,daemonsets,replicasets,jobs,cronjobs,runtimeclasspolicies")
	e.kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount="+namespace+":default")
	asReader := fixture.Must(e.KubeconfigOf(t.Context(), namespace, "default"))
	e.Eventually(func() (string, error) {
		_, stderr, err := process.Output(t.Context(), filepath.Join(bin, "kubectl-winfit"), "report", "--to=2025", "--kubeconfig", asReader)
		return stderr, err
	}).Should(And(ContainSubstring("rollouts.argoproj.io could not be listed"), Not(ContainSubstring("clonesets"))))
}

func TestKubectlDebugWarnsOfAnImageThatTheNodeCannotRun(t *testing.T) {
	e := newEnv(t, apiOnly(), "", linuxNode(), node2022())
	e.create(barePod("web", "spec: {nodeName: win-2022}", image2022))
	debug := func(image string) string {
		_, warnings := e.kubectl("debug", "-n", namespace, "web", "--profile=general", "--image="+image)
		return warnings
	}
	e.Expect(debug(linuxImage)).To(And(ContainSubstring("the debug container will not start"), ContainSubstring("node runs Windows Server 2022")))
	e.Expect(debug(image2022)).NotTo(ContainSubstring("winfit"))
	e.Expect(debug(image2019)).To(ContainSubstring("is built for Windows Server 2019"))
}
