package workload

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Kind is the kind of a workload, whatever its group.
type Kind string

// The kinds that some rule depends on.
const (
	Pod                   Kind = "Pod"
	ReplicationController Kind = "ReplicationController"
	ReplicaSet            Kind = "ReplicaSet"
	Deployment            Kind = "Deployment"
	StatefulSet           Kind = "StatefulSet"
	DaemonSet             Kind = "DaemonSet"
	Job                   Kind = "Job"
	CronJob               Kind = "CronJob"
	Rollout               Kind = "Rollout"
)

// Resource is what winfit knows of a kind of workload.
type Resource struct {
	Group string
	Kind  Kind
	// Plural and Short are its names in the API and in kubectl.
	Plural, Short string
	// Template is the fields that lead to its pod template, with dots between. A Pod's is empty.
	Template string
	// PodLabel names the workload on its pods, where their owners' names change from run to run.
	PodLabel string

	onEachNode bool
	// revision is set for a kind that a controller makes for each version of a template.
	revision bool
}

const template = "spec.template"

// known is the one table of kinds. Tests hold the chart and the docs to it.
func known() [18]Resource {
	const kruise = "apps.kruise.io"
	return [...]Resource{
		{Group: "apps", Kind: Deployment, Plural: "deployments", Short: "deploy", Template: template},
		{Group: "apps", Kind: StatefulSet, Plural: "statefulsets", Short: "sts", Template: template},
		{Group: "apps", Kind: DaemonSet, Plural: "daemonsets", Short: "ds", Template: template, onEachNode: true},
		{Group: "apps", Kind: ReplicaSet, Plural: "replicasets", Short: "rs", Template: template, revision: true},
		{Group: "batch", Kind: CronJob, Plural: "cronjobs", Short: "cj", Template: "spec.jobTemplate.spec.template"},
		{Group: "batch", Kind: Job, Plural: "jobs", Template: template},
		{Kind: ReplicationController, Plural: "replicationcontrollers", Short: "rc", Template: template, revision: true},
		{Kind: Pod, Plural: "pods", Short: "po"},

		{Group: "argoproj.io", Kind: Rollout, Plural: "rollouts", Short: "ro", Template: template},
		{Group: "apps.openshift.io", Kind: "DeploymentConfig", Plural: "deploymentconfigs", Short: "dc", Template: template},
		{Group: "keda.sh", Kind: "ScaledJob", Plural: "scaledjobs", Short: "sj", Template: "spec.jobTargetRef.template", PodLabel: "scaledjob.keda.sh/name"},
		{Group: "actions.github.com", Kind: "AutoscalingRunnerSet", Plural: "autoscalingrunnersets", Template: template, PodLabel: "actions.github.com/scale-set-name"},
		{Group: kruise, Kind: "CloneSet", Plural: "clonesets", Short: "clone", Template: template},
		{Group: kruise, Kind: StatefulSet, Plural: "statefulsets", Short: "asts", Template: template},
		{Group: kruise, Kind: DaemonSet, Plural: "daemonsets", Short: "ads", Template: template, onEachNode: true},
		{Group: kruise, Kind: "BroadcastJob", Plural: "broadcastjobs", Short: "bcj", Template: template, onEachNode: true},
		{Group: kruise, Kind: "AdvancedCronJob", Plural: "advancedcronjobs", Short: "acj", Template: "spec.template.jobTemplate.spec.template"},
		{Group: "serving.knative.dev", Kind: "Service", Plural: "services", Short: "ksvc", Template: template, PodLabel: "serving.knative.dev/service"},
	}
}

// Known returns the kinds that winfit knows, those of Kubernetes first.
func Known() []Resource { all := known(); return all[:] }

// ResourceOf returns false for a kind that is not known.
func ResourceOf(kind schema.GroupKind) (Resource, bool) {
	for _, r := range known() {
		if string(r.Kind) == kind.Kind && r.IsInGroup(kind.Group) {
			return r, true
		}
	}
	return Resource{}, false
}

// IsInGroup takes any of Kubernetes' own groups for a built-in kind, since old manifests have extensions/v1beta1.
func (r Resource) IsInGroup(group string) bool {
	if r.IsBuiltIn() {
		return IsBuiltInGroup(group)
	}
	return r.Group == group
}

// IsBuiltInGroup goes by the dot that the group of every other project has.
func IsBuiltInGroup(group string) bool { return !strings.Contains(group, ".") }

// IsBuiltIn reports whether every cluster serves the kind.
func (r Resource) IsBuiltIn() bool { return IsBuiltInGroup(r.Group) }

// IsRevision reports whether a controller makes one for each version of its template.
func (r Resource) IsRevision() bool { return r.revision }

// IsApplied reports whether the kind has a template, and is written by people rather than controllers.
func (r Resource) IsApplied() bool { return r.Template != "" && !r.revision }

// GroupKind returns the kind with its group.
func (r Resource) GroupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.Group, Kind: string(r.Kind)}
}

// Path returns the fields of Template.
func (r Resource) Path() []string {
	return strings.FieldsFunc(r.Template, func(r rune) bool { return r == '.' })
}

// Field returns the JSON at the end of some fields, or nil.
func Field(object json.RawMessage, path ...string) json.RawMessage {
	for _, name := range path {
		var fields map[string]json.RawMessage
		if json.Unmarshal(object, &fields) != nil {
			return nil
		}
		object = fields[name]
	}
	return object
}

// OnEachNode reports whether the kind runs a pod on every node that its template selects.
// One that is not known goes by its name, as an ExtendedDaemonSet does.
func (k Kind) OnEachNode() bool {
	for _, r := range known() {
		if r.Kind == k {
			return r.onEachNode
		}
	}
	return strings.HasSuffix(string(k), string(DaemonSet))
}
