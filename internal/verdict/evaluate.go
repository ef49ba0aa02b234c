package verdict

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Evaluator holds the facts that the workloads of one namespace are judged by.
type Evaluator struct {
	Cluster   *policy.Cluster
	Namespace *corev1.Namespace
	Answers   policy.Answers
	// Volumes are empty where they were not read.
	Volumes Volumes
	// ClassesUnknown is set if the Cluster may lack classes that exist.
	ClassesUnknown bool
	// AssumeEnforce judges the placement that Enforce would give, where the mode is Audit.
	AssumeEnforce bool
}

// Lookups returns the images that a pod or a template needs answers for. Unlike
// the decision, a verdict reads those of skipped pods, and of pods that declare their build.
func (e Evaluator) Lookups(pod *corev1.Pod) []string {
	config := e.Cluster.Config()
	images := slices.Concat(config.Lookups(pod), config.Lookups(e.Cluster.Undo(pod)))
	for tag, byDigest := range heldImages(pod) {
		if byDigest != "" && slices.Contains(images, tag) {
			images = append(images, byDigest)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// Evaluate judges the next pods of a workload.
func (e Evaluator) Evaluate(w workload.Workload) Result {
	return e.withUnread(w.Pod, e.evaluateTemplate(w))
}

func (e Evaluator) withUnread(pod *corev1.Pod, r Result) Result {
	r.UnreadOnWindows = slices.ContainsFunc(r.Groups, Group.isUsableWindows) && e.hasUnreadImage(pod)
	return r
}

func (e Evaluator) hasUnreadImage(pod *corev1.Pod) bool {
	if _, err := platform.ParseBuild(pod.Annotations[v1alpha1.ImageBuildAnnotation]); err == nil {
		return false
	}
	containers := e.Cluster.Config().Containers(e.Cluster.Undo(pod), e.Answers)
	return slices.ContainsFunc(containers, func(c policy.Container) bool { return c.Err != nil })
}

func (e Evaluator) evaluateTemplate(w workload.Workload) Result {
	if w.Kind.OnEachNode() {
		return e.withTemplateFix(w, e.evaluateDaemonSet(w.Pod))
	}
	admitted := e.admit(w.Pod)
	volumes := e.Volumes.of(w.Pod)
	var replicas []Result
	for _, own := range e.Volumes.ofReplicas(&w) {
		replicas = append(replicas, e.schedule(admitted, slices.Concat(volumes, own)))
	}
	if len(replicas) > 0 {
		return worstOf(replicas)
	}
	return e.schedule(admitted, volumes)
}

// EvaluateStored judges a pod as it is stored, which no webhook will change.
func (e Evaluator) EvaluateStored(pod *corev1.Pod) Result {
	stored := admission{Result: Result{Pod: e.Cluster.WithClassScheduling(pod)}, stored: true}
	if pod.Spec.NodeName == "" {
		stored.refusal = e.classFault(pod)
		return e.withUnread(pod, e.schedule(stored, e.Volumes.of(pod)))
	}
	return e.withUnread(pod, e.evaluateBound(stored.Pod))
}

// evaluateBound asks only whether the pod's node can start it. Selectors, taints and room have had their say.
func (e Evaluator) evaluateBound(pod *corev1.Pod) Result {
	r := Result{Pod: pod, Verdict: WontStart, Reasons: []reason.Reason{reason.TiedNodeMissing{Node: pod.Spec.NodeName}}}
	nodes, exists := e.Cluster.GroupOf(pod.Spec.NodeName)
	if !exists {
		return r
	}
	g := Group{Group: nodes}
	why := e.Cluster.Check(pod, e.answersOnNode(pod))(&nodes)
	if why == nil || why.Code().IsDoubt() {
		// Kubelet needs the class each time that it makes the pod's sandbox.
		why = firstOf(e.classFault(pod), why)
	}
	g.Closed = pod.Status.Phase == corev1.PodPending && isNotReady(nodes.Sample)
	switch {
	case why == nil && g.Closed:
		r.Reasons = obstaclesOf([]Group{g})
		r.Curable = true
	case why == nil || pod.Status.Phase == corev1.PodRunning && !why.Code().IsDoubt() && hasStartedAnyway(pod, why):
		r.Verdict = Starts
		r.Reasons = nil
	case why.Code().IsDoubt():
		r.Verdict = Unknown
		r.Reasons = []reason.Reason{why}
		g.Doubt = why
	default:
		r.Reasons = []reason.Reason{reason.Fails{Cause: why, Nodes: nodes.Names(), Fix: e.fixForBound(pod)}}
		g.Fault = why
	}
	r.Groups = []Group{g}
	return r
}

// admission is a pod as the API server would leave it.
type admission struct {
	Result
	// judged is the decision that the verdict is about. It differs from Result's under AssumeEnforce.
	judged policy.Decision
	// refusal is why the pod would not be stored, or why that is not known.
	refusal reason.Reason
	stored  bool
}

// admit takes the API server's steps in its order: the namespace's selector, the webhook, the class and the admission policies.
func (e Evaluator) admit(pod *corev1.Pod) (a admission) {
	sent := *pod
	namespaceSelector := podspec.NamespaceSelector(e.Namespace)
	clash := clashOf(pod, imposedBy(podspec.FromNamespace, e.Namespace.Name, namespaceSelector))
	if len(namespaceSelector) > 0 {
		sent.Spec.NodeSelector = labels.Merge(namespaceSelector, pod.Spec.NodeSelector)
	}
	examined := e.Cluster.Foresee(&sent, e.Namespace)
	a.Sent = &sent
	a.Decision = examined.Decide(e.Answers)
	a.Denial = policy.Denial(e.Cluster.WithClassScheduling(a.Decision.Pod), e.Namespace.Labels)

	a.judged = a.Decision
	if e.AssumeEnforce && a.Decision.Settings.Mode == v1alpha1.ModeAudit {
		a.judged = examined.Enforced().Decide(e.Answers)
	}
	a.Pod = e.Cluster.WithClassScheduling(a.judged.Pod)
	var denied reason.Reason
	if message := cmp.Or(a.Denial, policy.Denial(a.Pod, e.Namespace.Labels)); message != "" {
		denied = reason.Denied{Message: message}
	}
	a.refusal = firstOf(clash, clashOf(&sent, e.imposedByClass(&sent)), clashOf(a.Pod, e.imposedByClass(a.Pod)), e.forbiddenToleration(a.Pod), denied, e.classFault(a.Pod))
	return a
}

func firstOf(reasons ...reason.Reason) reason.Reason {
	for _, r := range reasons {
		if r != nil {
			return r
		}
	}
	return nil
}

// forbiddenToleration finds one that the pod's author or its own class brought. winfit adds none.
func (e Evaluator) forbiddenToleration(pod *corev1.Pod) reason.Reason {
	whitelist := podspec.WhitelistOf(e.Namespace)
	for i, toleration := range pod.Spec.Tolerations {
		if !whitelist.AllowsAll(pod.Spec.Tolerations[i : i+1]) {
			return reason.TolerationNotAllowed{Key: toleration.Key}
		}
	}
	return nil
}

func (e Evaluator) classFault(pod *corev1.Pod) reason.Reason {
	switch name := pod.Spec.RuntimeClassName; {
	case name == nil || e.Cluster.RuntimeClass(pod) != nil:
		return nil
	case e.ClassesUnknown:
		return reason.ClassUnknown{Name: *name}
	default:
		return reason.ClassMissing{Name: *name}
	}
}

func imposedBy(origin podspec.Origin, owner string, selector map[string]string) map[string]podspec.Constraint {
	imposed := make(map[string]podspec.Constraint, len(selector))
	for key, value := range selector {
		imposed[key] = podspec.Constraint{Origin: origin, Owner: owner, NodeSelectorRequirement: podspec.Equals(key, value)}
	}
	return imposed
}

func (e Evaluator) imposedByClass(pod *corev1.Pod) map[string]podspec.Constraint {
	class := e.Cluster.RuntimeClass(pod)
	if class == nil || class.Scheduling == nil {
		return nil
	}
	return imposedBy(podspec.FromClass, class.Name, class.Scheduling.NodeSelector)
}

func clashOf(pod *corev1.Pod, imposed map[string]podspec.Constraint) reason.Reason {
	for _, key := range slices.Sorted(maps.Keys(imposed)) {
		if own, ok := pod.Spec.NodeSelector[key]; ok && own != imposed[key].Values[0] {
			return reason.SelectorClash{Imposed: imposed[key], Own: own}
		}
	}
	return nil
}

func (e Evaluator) subjectOf(a *admission, volumes []Volume) *subject {
	s := &subject{own: e.Cluster.Undo(a.Pod), placed: a.Pod, requests: podspec.Requests(a.Pod), volumes: volumes}
	s.checkOwn = e.Cluster.Check(s.own, e.Answers)
	s.checkPlaced = e.Cluster.Check(s.placed, e.Answers)
	s.imposed = imposedBy(podspec.FromNamespace, e.Namespace.Name, podspec.NamespaceSelector(e.Namespace))
	maps.Copy(s.imposed, e.imposedByClass(s.own))
	s.ruledOut = reason.RuledOut{Class: *cmp.Or(a.Pod.Spec.RuntimeClassName, new("")), Stored: a.stored}
	s.allowed = a.judged.Settings.AllowedBuilds()
	if declared := a.judged.Declared; !declared.BySelector {
		s.ruledOut.Declared = declared
	}
	return s
}

// schedule holds an admitted pod against every group of nodes.
func (e Evaluator) schedule(a admission, volumes []Volume) Result {
	s := e.subjectOf(&a, volumes)
	for _, nodes := range s.split(e.Cluster.Groups(a.Pod)) {
		a.Groups = append(a.Groups, s.on(nodes).after(a.refusal))
	}
	a.Verdict = verdictOf(a.Groups)
	switch {
	case a.refusal != nil && a.refusal.Code().IsDoubt():
		a.Verdict = Unknown
		a.Reasons = []reason.Reason{a.refusal}
	case a.refusal != nil:
		a.Reasons = refusalReasons(&a)
	default:
		a.Reasons, a.Curable = e.reasonsFor(&a, s)
	}
	return a.Result
}

// after applies what the API server said of the pod before any node was asked.
func (g Group) after(refusal reason.Reason) Group {
	switch {
	case refusal == nil:
	case refusal.Code().IsDoubt():
		// A class that was not read may keep the pod from where it would fail.
		g.Fault = nil
		g.Doubt = refusal
	default:
		g.Obstacles = append(g.Obstacles, refusal)
	}
	return g
}
