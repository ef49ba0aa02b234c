package verdict

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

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
	// Volumes and Drivers are empty where they were not read.
	Volumes Volumes
	Drivers Drivers
	// ClassesUnknown is set if the Cluster may lack classes that exist.
	ClassesUnknown bool
	// AssumeEnforce judges the placement that Enforce would give, where the mode is Audit.
	AssumeEnforce bool

	withoutTakeOver bool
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
	if e.Cluster.IsTooComplex(w.Pod) {
		return e.unjudged(w.Pod)
	}
	if w.Kind.OnEachNode() {
		return e.withUnread(w.Pod, e.withTemplateFix(w, e.evaluateDaemonSet(w.Pod)))
	}
	admitted := e.admit(w.Pod)
	shared := e.Volumes.of(w.Pod)
	var replicas []Result
	for _, own := range e.Volumes.ofReplicas(&w) {
		replicas = append(replicas, e.schedule(admitted, slices.Concat(shared, own)))
	}
	if len(replicas) == 0 {
		return e.withUnread(w.Pod, e.schedule(admitted, shared))
	}
	return e.withUnread(w.Pod, worstOf(replicas))
}

// unjudged is the result for a pod that is too complex. It may use any node, and nothing is known of it there.
func (e Evaluator) unjudged(pod *corev1.Pod) Result {
	r := Result{Decision: e.examine(pod).Decide(e.Answers), Pod: pod, Verdict: Unknown, Reasons: []reason.Reason{reason.TooComplex{}}}
	for _, nodes := range e.Cluster.Groups(&corev1.Pod{}) {
		r.Groups = append(r.Groups, Group{Group: nodes, Doubt: reason.TooComplex{}})
	}
	r.UnreadOnWindows = !podspec.SelectsLinux(pod) && slices.ContainsFunc(r.Groups, Group.isUsableWindows)
	return r
}

// withUnread sets a result's UnreadOnWindows.
func (e Evaluator) withUnread(pod *corev1.Pod, r Result) Result {
	if _, err := platform.ParseBuild(pod.Annotations[v1alpha1.ImageBuildAnnotation]); err == nil {
		return r
	}
	if slices.ContainsFunc(r.Groups, Group.isUsableWindows) {
		_, unresolved := e.Images(pod)
		r.UnreadOnWindows = len(unresolved) > 0
	}
	return r
}

// schedule holds an admitted pod against every group of nodes.
func (e Evaluator) schedule(a admission, volumes []Volume) Result {
	s := e.subjectOf(&a, volumes)
	for _, nodes := range s.split(e.Cluster.Groups(a.Pod)) {
		a.Groups = append(a.Groups, s.on(nodes).after(a.refusal))
	}
	a.Verdict = verdictOf(a.Groups)
	if slices.ContainsFunc(a.Groups, Group.isUsableWindows) {
		a.Decision.Warnings = slices.Concat(a.Decision.Warnings, fileSystemWarnings(volumes))
	}
	switch {
	case isDoubt(a.refusal):
		a.Verdict = Unknown
		a.Reasons = []reason.Reason{a.refusal}
	case a.refusal != nil:
		a.Reasons = refusalReasons(&a)
	case a.Verdict == Unknown:
		a.Reasons = doubtsOf(a.Groups)
	case a.Verdict == MayNotStart:
		a.Reasons = failuresOf(a.Groups, fixFor(&a))
	case a.Verdict == WontStart:
		a.Reasons, a.Curable = e.whyWontStart(&a)
	}
	return a.Result
}

func isDoubt(why reason.Reason) bool { return why != nil && why.Code().IsDoubt() }
