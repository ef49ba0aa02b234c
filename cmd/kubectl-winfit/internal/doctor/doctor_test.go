package doctor_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/doctor"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/kube/installed"
	"github.com/winfit/winfit/internal/version"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
	"github.com/winfit/winfit/runtimeclasses"
	. "github.com/winfit/winfit/test/support/fixture"
)

// situation is a cluster that has a policy, and its matrix's classes unless it says otherwise.
type situation struct {
	policy  string
	nodes   []*corev1.Node
	pods    []*corev1.Pod
	objects []runtime.Object
	change  func(*doctor.Checker)

	status doctor.Status
	says   string
}

func (s situation) checker() *doctor.Checker {
	state := cluster.Empty()
	state.Nodes = s.nodes
	state.Stored = &v1alpha1.RuntimeClassPolicy{Spec: *Spec(s.policy), Status: v1alpha1.PolicyStatus{Version: version.String()}}
	matrix := runtimeclasses.Compute(compiled.New(&state.Stored.Spec), s.nodes)
	for _, class := range matrix.Over(nil) {
		class.TypeMeta = metav1.TypeMeta{APIVersion: "node.k8s.io/v1", Kind: "RuntimeClass"}
		Must(state, state.Add(Must(manifest.FromJSON("class", Must(json.Marshal(class))))))
	}
	checker := &doctor.Checker{Snapshot: state.WithPolicy(&state.Stored.Spec, false), API: fake.NewClientset(s.objects...), Pods: s.pods, Now: time.Now()}
	for _, pod := range s.pods {
		maps.Copy(checker.Answers, Answers(checker.Evaluator("").Lookups(pod)))
	}
	if s.change != nil {
		s.change(checker)
	}
	return checker
}

func check(t *testing.T, name string, situations map[string]situation) {
	t.Helper()
	for title, s := range situations {
		report := s.checker().Run(t.Context())
		found := report.Checks[slices.IndexFunc(report.Checks, func(c doctor.Check) bool { return c.Name == name })]
		NewWithT(t).Expect(found).To(And(HaveField("Status", s.status), HaveField("Message", ContainSubstring(s.says))), title)
		if s.status == doctor.Fail {
			NewWithT(t).Expect(report.Passes()).To(BeFalse(), title)
		}
	}
}

func TestInstall(t *testing.T) {
	install := func(ready int, renewed time.Duration) []runtime.Object {
		deployment := fmt.Sprintf("{metadata: {namespace: winfit-system, name: winfit}, spec: {replicas: 2}, status: {readyReplicas: %d}}", ready)
		lease := Overlay(&coordinationv1.Lease{}, "metadata: {namespace: winfit-system, name: "+installed.Lease+"}")
		lease.Spec.RenewTime = &metav1.MicroTime{Time: time.Now().Add(-renewed)}
		objects := []runtime.Object{
			Overlay(&appsv1.Deployment{}, deployment), lease, Overlay(&registrationv1.ValidatingWebhookConfiguration{}, "metadata: {name: winfit}"),
		}
		for _, name := range []string{installed.RefusePolicy, installed.RequireIsolationPolicy} {
			named := metav1.ObjectMeta{Name: name}
			objects = append(objects, &registrationv1.ValidatingAdmissionPolicy{ObjectMeta: named}, &registrationv1.ValidatingAdmissionPolicyBinding{ObjectMeta: named})
		}
		return objects
	}
	without := func(i int) []runtime.Object { return slices.Delete(install(2, 0), i, i+1) }
	turnedOff := Overlay(&registrationv1.MutatingWebhookConfiguration{}, "metadata: {name: 00-winfit, annotations: {"+installed.NoWorkloadCheck+": 'true'}}")
	check(t, "classes", map[string]situation{"no replica": {objects: install(0, 0), status: doctor.Warn, says: "not checked"}})
	check(t, "install", map[string]situation{
		"all is well":           {objects: install(2, 0), status: doctor.OK},
		"one is down":           {objects: install(1, 0), status: doctor.Warn, says: "1 of 2"},
		"both are":              {objects: install(0, 0), status: doctor.Fail, says: "no replica is ready"},
		"a stale Lease":         {objects: install(2, time.Hour), status: doctor.Fail, says: "Lease is stale"},
		"no Deployment":         {objects: without(0), status: doctor.Warn, says: "no Deployment"},
		"no validating webhook": {objects: without(2), status: doctor.Fail, says: "validating webhook"},
		"on purpose":            {objects: append(without(2), turnedOff), status: doctor.OK},
		"no admission policy":   {objects: without(3), status: doctor.Fail, says: "admission policy winfit-refuse"},
		"no binding":            {objects: without(6), status: doctor.Fail, says: "binding winfit-require-isolation"},
		"another version":       {objects: install(2, 0), change: func(c *doctor.Checker) { c.Stored.Status.Version = "v9" }, status: doctor.Warn, says: "winfit v9"},
	})
}

func TestPolicyAndClasses(t *testing.T) {
	const takesOver = "takeOver: {selectors: [pool]}"
	addPinned := func(c *doctor.Checker) {
		c.Owners = []*cluster.Owner{{Next: workload.New(workload.Deployment, "team", "w", Pod("spec: {nodeSelector: {pool: old}}", "index:2022"))}}
		c.Answers = Answers(slices.Collect(maps.Keys(c.Images())))
	}
	check(t, "policy", map[string]situation{
		"enforced":             {status: doctor.OK},
		"audited":              {policy: "mode: Audit", status: doctor.Warn, says: "Audit"},
		"missing":              {change: func(c *doctor.Checker) { c.Stored = nil }, status: doctor.Fail, says: "no policy"},
		"a mistyped build":     {policy: "builds: {allow: [20222]}", nodes: NodesOf("2022"), status: doctor.Fail, says: "spec.builds.allow"},
		"no eviction":          {policy: "repair: {evict: false}", status: doctor.Warn, says: "kubectl patch"},
		"takeOver, healed":     {policy: takesOver, nodes: NodesOf("2022"), change: addPinned, status: doctor.OK, says: "only by takeOver: 1"},
		"takeOver, not healed": {policy: takesOver + "\nrepair: {evict: false}", nodes: NodesOf("2022"), change: addPinned, status: doctor.Warn, says: "stay Pending"},
		"just edited":          {change: func(c *doctor.Checker) { c.Stored.Generation++ }, status: doctor.Warn, says: "latest edit"},
		"unreadable":           {change: func(c *doctor.Checker) { c.PolicyErr = errors.New("timeout") }, status: doctor.Warn, says: "not checked"},
	})
	check(t, "classes", map[string]situation{
		"current":   {nodes: NodesOf("2022"), status: doctor.OK, says: "all 2"},
		"missing":   {nodes: NodesOf("2022"), change: func(c *doctor.Checker) { c.Classes = nil }, status: doctor.Fail, says: "windows-2022"},
		"another's": {nodes: NodesOf("2022"), change: func(c *doctor.Checker) { c.Classes[0].Labels = nil }, status: doctor.Fail},
	})
}

func TestNodes(t *testing.T) {
	one := func(name, overlay string, traits ...Trait) []*corev1.Node {
		return []*corev1.Node{Overlay(Node(name, traits...), overlay)}
	}
	containerd := func(number string) string {
		return "status: {nodeInfo: {containerRuntimeVersion: 'containerd://" + number + "'}}"
	}
	pause := func(tag string) string { return "status: {images: [{names: ['registry.k8s.io/pause:" + tag + "']}]}" }
	check(t, "nodes", map[string]situation{
		"an OS taint":                {nodes: one("2022", "", Taint("os", "windows")), status: doctor.OK},
		"a fence":                    {nodes: one("2022", "", Taint("os", "patching")), status: doctor.Warn, says: "fence"},
		"one that is tolerated":      {policy: "classes: {tolerations: [{key: os, value: patching}]}", nodes: one("2022", "", Taint("os", "patching")), status: doctor.OK},
		"an OS taint of another key": {nodes: one("2022", "", Taint("platform", "windows")), status: doctor.Warn, says: "osTaintKeys"},
		"no build label":             {nodes: one("windows", ""), status: doctor.Warn, says: "backfillBuildLabel"},
		"a missing handler":          {nodes: one("2022", "", Handlers("other")), status: doctor.Fail, says: "no handler"},
		"an old containerd":          {nodes: one("2025", containerd("1.7.5")), status: doctor.Warn, says: "own build"},
		"one with the fix":           {nodes: one("2025", containerd("1.6.23")), status: doctor.OK},
		"which has no Hyper-V":       {policy: HyperVPolicy, nodes: one("2025", containerd("1.6.23"), OffersHyperV), status: doctor.Warn, says: "Hyper-V handler"},
		"an old pause image":         {nodes: one("2022", pause("3.5")), status: doctor.Warn, says: "no pod starts"},
		"one that boots another VM":  {policy: HyperVPolicy, nodes: one("2025", pause("3.10"), OffersHyperV), status: doctor.Warn, says: "2022 VM"},
		"a vendor's":                 {nodes: one("2022", pause("1.4.1")), status: doctor.OK},
	})
}

func TestPods(t *testing.T) {
	nodes := NodesOf("2019", "2022")
	one := func(overlay, image string) []*corev1.Pod { return []*corev1.Pod{Pod(overlay, image)} }
	skipNamespace := func(c *doctor.Checker) {
		const namespace = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team", "labels": {"winfit.io/skip": "true"}}}`
		Must(c, c.Add(Must(manifest.FromJSON("namespace", []byte(namespace)))))
	}
	const placed = `{metadata: {annotations: {winfit.io/outcome: Placed}}, spec: {nodeName: "2019"}}`
	check(t, "pods", map[string]situation{
		"placed":                 {nodes: nodes, pods: one(placed, "index:2019"), status: doctor.OK},
		"stranded":               {nodes: nodes, pods: one(placed, "index:2022"), status: doctor.Fail, says: "team/pod: stranded"},
		"never seen":             {nodes: nodes, pods: one(`spec: {nodeName: "2019"}`, "index:2019"), status: doctor.Warn, says: "never seen"},
		"in Audit mode":          {policy: "mode: Audit", nodes: nodes, pods: one(`spec: {nodeName: "2019"}`, "index:2019"), status: doctor.Warn, says: "no pod is placed"},
		"in a skipped namespace": {nodes: nodes, pods: one(placed, "index:2022"), change: skipNamespace, status: doctor.OK},
		"skipped":                {nodes: nodes, pods: one(`{metadata: {namespace: kube-system}, spec: {nodeName: "2019"}}`, "index:2019"), status: doctor.OK},
		"waiting":                {nodes: nodes, pods: one("metadata: {annotations: {winfit.io/outcome: Waiting}}", "index:2016"), status: doctor.Warn, says: "waiting for a node"},
		"not readable":           {change: func(c *doctor.Checker) { c.PodsErr = errors.New("timeout") }, status: doctor.Warn, says: "not checked"},
	})
}
