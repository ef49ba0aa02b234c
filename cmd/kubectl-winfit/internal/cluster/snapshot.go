package cluster

import (
	"cmp"
	"slices"

	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
)

// Snapshot is a cluster under one policy, ready for verdicts.
type Snapshot struct {
	*State
	Cluster *policy.Cluster
	Matrix  runtimeclasses.Matrix
	Answers policy.Answers
	// ChecksEntry, if set, has LookUp make sure that a registry holds these entries of each index.
	ChecksEntry func(platform.Platform) bool
	// Vendor is whose dates of support hold for its Windows nodes.
	Vendor platform.Vendor

	volumesIn map[string]verdict.Volumes
	// added holds the nodes that a Change has added, by name.
	added map[string]nodespec.Future
}

// WithPolicy applies a policy to the cluster. With assumeMatrix, its classes count as existing.
func (s *State) WithPolicy(spec *v1alpha1.PolicySpec, assumeMatrix bool) *Snapshot {
	config := compiled.New(spec)
	snapshot := &Snapshot{State: s, Matrix: runtimeclasses.Compute(config, s.Nodes), Answers: policy.Answers{}, volumesIn: s.volumes.byNamespace()}
	snapshot.Vendor = platform.Microsoft
	if slices.ContainsFunc(s.Nodes, nodespec.IsOfAKS) {
		snapshot.Vendor = platform.AKS
	}
	classes := s.Classes
	if assumeMatrix {
		classes = snapshot.Matrix.Over(classes)
	}
	snapshot.Cluster = policy.NewCluster(config, s.Namespace, s.Nodes, classes).WithSkips(s.skips)
	return snapshot
}

// NotesOn returns what is to be said of settings that have no effect in this cluster.
func (s *State) NotesOn(spec *v1alpha1.PolicySpec) (notes []string) {
	config := compiled.New(spec)
	for _, skip := range config.Defeated(s.skips) {
		notes = append(notes, message.Unseen(skip))
	}
	if ignored := config.IgnoredPreferences(); len(ignored) > 0 {
		notes = append(notes, message.PreferencesIgnored(ignored))
	}
	return notes
}

// LabelOf returns the value of an owner's label, else of its pods', else of its namespace's.
func (s *State) LabelOf(owner *Owner, key string) string {
	return cmp.Or(owner.top.Metadata.Labels[key], owner.Next.Pod.Labels[key], s.namespace(owner.Namespace).Labels[key])
}

// HasBuild reports whether a node or a declared pool has a Windows build.
func (s *Snapshot) HasBuild(build platform.Build) bool {
	return slices.ContainsFunc(s.Cluster.Platforms(), func(p platform.Platform) bool { return p.Build == build })
}

// BuildsBeside returns the other builds of the nodes and declared pools, oldest first.
func (s *Snapshot) BuildsBeside(build platform.Build) []platform.Build {
	builds := sets.New[platform.Build]()
	for _, p := range s.Cluster.Platforms() {
		builds.Insert(p.Build)
	}
	return sets.List(builds.Delete(0, build))
}

// Target returns a build as one to move to, with the nodes as they were read.
func (s *Snapshot) Target(build platform.Build) rollout.Target {
	return rollout.Target{Build: build, BuildOf: func(node string) platform.Build {
		host, _ := s.Cluster.Host(node)
		return host.Build
	}}
}

// Evaluator returns the one for a namespace.
func (s *Snapshot) Evaluator(namespace string) verdict.Evaluator {
	return verdict.Evaluator{
		Cluster: s.Cluster, Namespace: s.namespace(namespace), Answers: s.Answers, ClassesUnknown: s.classesUnknown,
		Volumes: s.volumesIn[namespace], Drivers: s.volumes.drivers,
	}
}

// Evaluate judges an owner's next pods or, if nothing would replace it, its one pod as it is stored.
func (s *Snapshot) Evaluate(owner *Owner) verdict.Result {
	if owner.IsBarePod() {
		return s.Evaluator(owner.Namespace).EvaluateStored(owner.Pods[0])
	}
	return s.Evaluator(owner.Namespace).Evaluate(owner.Next)
}

// Class returns the RuntimeClass of a name as the cluster has it, or nil.
func (s *State) Class(name string) *nodev1.RuntimeClass {
	if i := slices.IndexFunc(s.Classes, func(class *nodev1.RuntimeClass) bool { return class.Name == name }); i >= 0 {
		return s.Classes[i]
	}
	return nil
}

// Judgement is a verdict as each command's JSON has it.
type Judgement struct {
	Verdict verdict.Verdict `json:"verdict"`
	Reasons []Reason        `json:"reasons"`
}

// Reason is a cause of a verdict, as a code and in words.
type Reason struct {
	Code    reason.Code `json:"code"`
	Message string      `json:"message"`
}

// JudgementOf words some reasons.
func JudgementOf(v verdict.Verdict, reasons ...reason.Reason) Judgement {
	j := Judgement{Verdict: v, Reasons: []Reason{}}
	for _, why := range reasons {
		if worded := (Reason{Code: why.Code(), Message: message.Of(why)}); !slices.Contains(j.Reasons, worded) {
			j.Reasons = append(j.Reasons, worded)
		}
	}
	return j
}
