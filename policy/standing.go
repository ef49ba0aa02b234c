package policy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// This file judges a pod as it stands, whoever placed it.

// RuntimeClass returns the class that a pod names, or nil if there is none.
func (c *Cluster) RuntimeClass(pod *corev1.Pod) *nodev1.RuntimeClass {
	if pod.Spec.RuntimeClassName == nil {
		return nil
	}
	return c.classes[*pod.Spec.RuntimeClassName]
}

// WithClassScheduling returns the pod with its class's selector and
// tolerations, as the API server merges them.
func (c *Cluster) WithClassScheduling(pod *corev1.Pod) *corev1.Pod {
	class := c.RuntimeClass(pod)
	if class == nil || class.Scheduling == nil {
		return pod
	}
	merged, _ := (&placement{nodeSelector: class.Scheduling.NodeSelector, tolerations: class.Scheduling.Tolerations}).apply(pod)
	return merged
}

// Reach returns the nodes and declared pools that the scheduler may give a pod,
// once they are Ready and uncordoned.
func (c *Cluster) Reach(pod *corev1.Pod) []Group {
	pod = c.WithClassScheduling(pod)
	return slices.DeleteFunc(c.candidates(pod), func(g Group) bool { return g.Repels(pod) != nil })
}

// Obstacle says why a host cannot start a pod. It returns "" if the host can,
// and also if that is not certain: an image that was not read is no obstacle.
func (c *Cluster) Obstacle(pod *corev1.Pod, host Host, answers Answers) string {
	if host.OS == "" {
		return ""
	}
	if pod.Spec.OS != nil && platform.OS(pod.Spec.OS.Name) != host.OS {
		return oneLine(fmt.Sprintf("the pod's spec.os is %s, but the node runs %s", quoted(string(pod.Spec.OS.Name)), describeHost(host)))
	}
	read, _ := readable(c.config.Containers(pod, answers), isHostProcess(pod))
	builds, inVM := c.buildsFor(pod, host)
	atFault := where(read, func(container *Container) bool {
		image := container.Image
		switch {
		case pod.Spec.RuntimeClassName != nil && !image.Has(platform.Linux) && !image.Has(platform.Windows):
			// The class may be for another kind of image, such as WebAssembly.
			return false
		case builds == nil:
			return !container.runs(host.OS, host.Arch, image.Builds())
		default:
			return !container.runs(host.OS, host.Arch, builds)
		}
	})
	if len(atFault) == 0 {
		return ""
	}
	if inVM && len(builds) == 1 {
		return oneLine(fmt.Sprintf("%s, but its Hyper-V VM runs %s", builtFor(atFault), builds[0]))
	}
	return oneLine(fmt.Sprintf("%s, but the node runs %s", builtFor(atFault), describeHost(host)))
}

// buildsFor returns the image builds that a host runs under the pod's class, or
// nil if they are not known.
func (c *Cluster) buildsFor(pod *corev1.Pod, host Host) (builds []platform.Build, inVM bool) {
	class := c.RuntimeClass(pod)
	switch {
	case host.Build == 0 || class == nil && pod.Spec.RuntimeClassName != nil:
		return nil, false
	case class == nil || class.Handler == string(c.config.spec.Classes.ProcessHandler):
		return c.config.compatibility.Runs(host.Build), false
	}
	for _, known := range c.config.ClassesOf(Host{Platform: host.Platform, HyperV: true}) {
		if known.Handler == class.Handler && (known.Name == class.Name || !Owns(class)) {
			return known.ImageBuilds, true
		}
	}
	if strings.Contains(class.Handler+class.Name, "hyperv") {
		return nil, true
	}
	return c.config.compatibility.Runs(host.Build), false
}

// Denial returns the message with which winfit's admission policies would deny
// a new pod, or "". The rules and the words mirror the chart's CEL.
func Denial(pod *corev1.Pod, namespaceLabels map[string]string) string {
	if reason, refused := pod.Annotations[v1alpha1.RefuseAnnotation]; refused {
		return oneLine(reason)
	}
	if !RequiresHyperV(namespaceLabels) {
		return ""
	}
	inVM := pod.Spec.RuntimeClassName != nil && IsolationOf(*pod.Spec.RuntimeClassName) == v1alpha1.IsolationHyperV
	if !isHostProcess(pod) && (inVM || selectsLinux(pod) && pod.Spec.NodeName == "") {
		return ""
	}
	return "this namespace requires Hyper-V isolation: a pod must not be HostProcess, " +
		"and needs a Hyper-V RuntimeClass, or a Linux nodeSelector and no nodeName"
}
