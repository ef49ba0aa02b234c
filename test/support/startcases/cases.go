// Package startcases is the table of what a Linux node reports of a pod that starts,
// or cannot. The simulated kubelet and a real one are both held to it.
package startcases

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Case is a pod that is bound to a node, and what the node comes to report of it.
type Case struct {
	// Name is also the pod's.
	Name  string
	Image Image
	// Spec changes the pod, if it is set.
	Spec func(*corev1.PodSpec)
	// NeedsUnfitPause is set for a case that needs a broken node, which a test cannot ask of a real cluster.
	NeedsUnfitPause bool
	Want            Report
}

// UnknownHandler is the name of a RuntimeClass, and of its handler, which no node has.
const UnknownHandler = "winfit-test-unknown"

// All returns the table.
func All() []Case {
	const running, pending, failed = corev1.PodRunning, corev1.PodPending, corev1.PodFailed
	starts := Report{Phase: running, State: "running", HasImageID: true}
	noEntry := Report{Phase: pending, State: "ImagePullBackOff", Warning: Warning{"Failed", "no match for platform in manifest"}}
	exitsWith1 := Report{
		Phase: running, State: "CrashLoopBackOff", Exit: Exit{Reason: "Error", Code: 1}, HasImageID: true,
		Warning: Warning{"BackOff", "restarting failed container"},
	}
	notStarted := Exit{Reason: "StartError", Code: 128, HasMessage: true}
	return []Case{
		{Name: "index", Image: RightIndex, Want: starts},
		{Name: "single", Image: RightSingle, Want: starts},
		{Name: "crash", Image: Crashing, Want: exitsWith1},
		{Name: "missing", Image: Missing, Want: Report{Phase: pending, State: "ImagePullBackOff", Warning: Warning{"Failed", "not found"}}},
		{Name: "index-of-other-os", Image: OtherOSIndex, Want: noEntry},
		{Name: "index-of-other-arch", Image: OtherArchIndex, Want: noEntry},
		{Name: "single-of-other-arch", Image: OtherArchSingle, Want: exitsWith1},
		{
			Name: "single-of-other-os", Image: OtherOSSingle,
			Want: Report{Phase: running, State: "CrashLoopBackOff", Exit: notStarted, HasImageID: true, Warning: Warning{"Failed", "failed to create containerd task"}},
		},
		{
			Name: "never-restarted", Image: OtherOSSingle, Spec: func(spec *corev1.PodSpec) { spec.RestartPolicy = corev1.RestartPolicyNever },
			Want: Report{Phase: failed, State: "terminated", Exit: notStarted, HasImageID: true},
		},
		{
			Name: "beside-one-that-runs", Image: OtherOSIndex, Want: Report{Phase: pending, State: "ImagePullBackOff", OthersRun: true},
			Spec: func(spec *corev1.PodSpec) { spec.Containers = append(spec.Containers, rightContainer(spec)) },
		},
		{
			Name: "init-container", Image: OtherArchSingle,
			Want: Report{Phase: pending, State: "CrashLoopBackOff", Exit: exitsWith1.Exit, HasImageID: true},
			Spec: func(spec *corev1.PodSpec) {
				spec.InitContainers, spec.Containers = spec.Containers, []corev1.Container{rightContainer(spec)}
			},
		},
		{
			Name: "unknown-handler", Image: RightIndex, Spec: func(spec *corev1.PodSpec) { spec.RuntimeClassName = new(UnknownHandler) },
			Want: Report{Phase: pending, State: "ContainerCreating", Warning: Warning{"FailedCreatePodSandBox", "no runtime for"}},
		},
		{
			Name: "unfit-pause", Image: RightIndex, NeedsUnfitPause: true,
			Want: Report{Phase: pending, State: "ContainerCreating", Warning: Warning{"FailedCreatePodSandBox", "failed to get sandbox image"}},
		},
		{
			Name: "spec-os", Image: RightIndex, Want: Report{Phase: failed, Reason: "PodOSNotSupported", Warning: Warning{"PodOSNotSupported", "OS"}},
			Spec: func(spec *corev1.PodSpec) {
				spec.OS = &corev1.PodOS{Name: corev1.Windows}
				spec.SecurityContext, spec.Containers[0].SecurityContext = nil, nil
			},
		},
		{
			Name: "selector", Image: RightIndex, Spec: func(spec *corev1.PodSpec) { spec.NodeSelector = map[string]string{"winfit.io/test": "absent"} },
			Want: Report{Phase: failed, Reason: "NodeAffinity", Warning: Warning{"NodeAffinity", "NodeAffinity"}},
		},
	}
}

// rightContainer returns one that runs, from the same repository as a pod's first.
func rightContainer(spec *corev1.PodSpec) corev1.Container {
	container := spec.Containers[0]
	container.Name = "other"
	container.Image = RightIndex.In(container.Image[:strings.LastIndexByte(container.Image, ':')])
	return container
}

// Pod returns the case's, for a node that pulls from a repository.
func (c Case) Pod(namespace, node, repository string) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: c.Name}, Spec: SpecOf(c.Image.In(repository))}
	pod.Spec.NodeName = node
	if c.Spec != nil {
		c.Spec(&pod.Spec)
	}
	return pod
}

// SpecOf returns a pod's spec that the restricted level of Pod Security admits.
func SpecOf(image string) corev1.PodSpec {
	return corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(1)),
		AutomountServiceAccountToken:  new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{{Name: container, Image: image, SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		}}},
	}
}
