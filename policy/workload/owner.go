package workload

import (
	"cmp"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/policy/podspec"
)

// Owner is the workload that a pod belongs to.
type Owner struct {
	Kind schema.GroupKind
	Name string
	// IsGuess is set if it was told from the name of the pod's controller, as a Deployment is from its ReplicaSet's.
	IsGuess bool
}

// ControllerOf returns the owner that controls an object, or nil. A node owns its mirror pods, but does not make them.
func ControllerOf(object metav1.Object) *metav1.OwnerReference {
	controller := metav1.GetControllerOfNoCopy(object)
	if controller == nil || controller.Kind == "Node" {
		return nil
	}
	return controller
}

// KindOf returns an owner's kind.
func KindOf(owner *metav1.OwnerReference) schema.GroupKind {
	return schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
}

// OwnerOf returns a pod's workload, as far as the pod itself tells. Its name is the same for
// every replica, revision and run. It gives the workload its place among a policy's shares,
// so a change here would move workloads in and out of every canary at an upgrade.
func OwnerOf(pod metav1.Object) Owner {
	labels := pod.GetLabels()
	if owner, ok := ownerByLabel(pod); ok {
		return owner
	}
	owners := pod.GetOwnerReferences()
	if len(owners) == 0 {
		return Owner{Kind: schema.GroupKind{Kind: string(Pod)}, Name: cmp.Or(strings.TrimSuffix(pod.GetGenerateName(), "-"), pod.GetName())}
	}
	controller := cmp.Or(ControllerOf(pod), &owners[0])
	if above := ownerAbove(controller, labels); above.Name != "" && above.Name != controller.Name {
		above.IsGuess = true
		return above
	}
	return Owner{Kind: KindOf(controller), Name: controller.Name}
}

func ownerByLabel(pod metav1.Object) (Owner, bool) {
	// A runner scale set's listener has its label, and is none of its runners.
	if controller := ControllerOf(pod); controller != nil && controller.Kind == "AutoscalingListener" {
		return Owner{}, false
	}
	for _, r := range known() {
		if name := pod.GetLabels()[r.PodLabel]; name != "" && r.PodLabel != "" {
			return Owner{Kind: r.GroupKind(), Name: name}, true
		}
	}
	return Owner{}, false
}

// ownerAbove tells the workload that made a revision or a run, from how it names them.
func ownerAbove(controller *metav1.OwnerReference, podLabels map[string]string) Owner {
	owner := func(group string, kind Kind, name string) Owner {
		return Owner{Kind: schema.GroupKind{Group: group, Kind: string(kind)}, Name: name}
	}
	switch Kind(controller.Kind) {
	case ReplicaSet:
		if hash := podLabels[appsv1.DefaultDeploymentUniqueLabelKey]; hash != "" {
			return owner(appsv1.GroupName, Deployment, strings.TrimSuffix(controller.Name, "-"+hash))
		}
		return owner("argoproj.io", Rollout, strings.TrimSuffix(controller.Name, "-"+podLabels["rollouts-pod-template-hash"]))
	case ReplicationController:
		return owner("apps.openshift.io", "DeploymentConfig", podLabels["deploymentconfig"])
	case Job:
		return owner("batch", CronJob, withoutTimestamp(controller.Name))
	default:
		return Owner{}
	}
}

// withoutTimestamp cuts off the minutes since 1970 that a CronJob adds to its Jobs' names.
func withoutTimestamp(job string) string {
	const digits = 8
	stem := strings.TrimRight(job, "0123456789")
	if name, cut := strings.CutSuffix(stem, "-"); cut && len(job)-len(stem) >= digits {
		return name
	}
	return job
}

// IsPartOfOwner reports whether an object is a pod, a revision or a run of its controller. A Deployment
// that an operator owns is not: the operator may own several that have nothing in common.
func IsPartOfOwner(kind schema.GroupKind, object metav1.Object) bool {
	controller := ControllerOf(object)
	if controller == nil {
		return false
	}
	resource, _ := ResourceOf(kind)
	if !resource.IsApplied() || resource.Kind == Job {
		return true
	}
	return strings.HasSuffix(controller.Kind, string(Job))
}

// HasDaemonSet reports whether a pod's controller makes one for each node, as a DaemonSet does.
func HasDaemonSet(pod metav1.Object) bool {
	controller := ControllerOf(pod)
	return controller != nil && Kind(controller.Kind).OnEachNode()
}

// IsDaemonPod is HasDaemonSet, and also true of a pod that another project's controller has tied to a node.
func IsDaemonPod(pod *corev1.Pod) bool {
	controller := ControllerOf(pod)
	if controller == nil || IsBuiltInGroup(KindOf(controller).Group) {
		return HasDaemonSet(pod)
	}
	asCreated := *pod
	// A stored pod has its nodeName from the scheduler.
	if pod.Status.Phase != "" {
		asCreated.Spec.NodeName = ""
	}
	return HasDaemonSet(pod) || podspec.TiedNode(&asCreated) != ""
}
