package policy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// intent is what a pod says of itself, before any image is read.
type intent struct {
	// os is the stated OS, and osSource the field that states it.
	os       platform.OS
	osSource string
	// build is that of every image, if the pod is taken at its word.
	build platform.Build
	// isolation is the annotations' wish. An unreadable one counts as Hyper-V,
	// so that a typing error cannot lower a pod's isolation.
	isolation   v1alpha1.Isolation
	size        string
	hostProcess bool
	tiedTo      string
	// conflict is the first thing said that no node could satisfy.
	conflict string
}

func (c *Cluster) intentOf(pod *corev1.Pod, hyperVRequired bool) intent {
	in := intent{hostProcess: isHostProcess(pod), tiedTo: TiedNode(pod)}
	in.readIsolation(pod.Annotations, hyperVRequired)
	in.readSize(pod.Annotations, c.config.sizes)
	in.readBuild(pod)
	in.readOS(pod)
	if host, ok := c.Host(in.tiedTo); ok && host.OS != "" {
		in.state(host.OS, fmt.Sprintf("its node %q", in.tiedTo))
	}
	return in
}

func (in *intent) object(conflict string) {
	if in.conflict == "" {
		in.conflict = conflict
	}
}

func (in *intent) state(os platform.OS, source string) {
	switch in.os {
	case "":
		in.os, in.osSource = os, source
	case os:
	default:
		in.object(fmt.Sprintf("the pod needs %s because of %s, but %s because of %s; remove or correct one of them",
			osName(in.os), in.osSource, osName(os), source))
	}
}

func isHyperV(value string) bool {
	return strings.EqualFold(value, "hyperv") || strings.EqualFold(value, "hyper-v")
}

func (in *intent) readIsolation(annotations map[string]string, hyperVRequired bool) {
	value, ok := annotations[v1alpha1.IsolationAnnotation]
	if !ok {
		return
	}
	in.state(platform.Windows, "the annotation "+v1alpha1.IsolationAnnotation)
	switch word := strings.TrimSpace(value); {
	case isHyperV(word):
		in.isolation = v1alpha1.IsolationHyperV
	case !strings.EqualFold(word, "process"):
		in.isolation = v1alpha1.IsolationHyperV
		in.object(fmt.Sprintf(`the annotation %s is %s; write "process", or "hyperv" for Hyper-V`,
			v1alpha1.IsolationAnnotation, quoted(value)))
	case !hyperVRequired:
		in.isolation = v1alpha1.IsolationProcess
	}
}

func (in *intent) readSize(annotations map[string]string, sizes []v1alpha1.Size) {
	value, ok := annotations[v1alpha1.SizeAnnotation]
	if !ok {
		return
	}
	in.state(platform.Windows, "the annotation "+v1alpha1.SizeAnnotation)
	if in.isolation == v1alpha1.IsolationProcess {
		in.object(fmt.Sprintf("the annotation %s asks for a Hyper-V VM, but %s asks for process isolation; remove one of them",
			v1alpha1.SizeAnnotation, v1alpha1.IsolationAnnotation))
	}
	in.isolation, in.size = v1alpha1.IsolationHyperV, strings.ToLower(strings.TrimSpace(value))

	names := make([]string, len(sizes))
	for i, size := range sizes {
		names[i] = size.Name
	}
	if slices.Contains(names, in.size) {
		return
	}
	fix := "the policy has no Hyper-V sizes; remove the annotation, or add hyperV.sizes"
	if len(names) > 0 {
		fix = "the policy's Hyper-V sizes are " + listed(names) + "; name one of them"
	}
	in.object(fmt.Sprintf("the annotation %s is %s, but %s", v1alpha1.SizeAnnotation, quoted(value), fix))
}

func (in *intent) readBuild(pod *corev1.Pod) {
	if value, ok := pod.Spec.NodeSelector[corev1.LabelWindowsBuild]; ok {
		build, err := platform.ParseBuild(value)
		if err != nil {
			build = platform.Server2022
		}
		if build.Version() != value {
			in.object(fmt.Sprintf("the nodeSelector's %s is %s, which no node has; write it as kubelet does, like %s",
				corev1.LabelWindowsBuild, quoted(value), build.Version()))
		}
		in.build = build
	}
	if value, ok := pod.Annotations[v1alpha1.ImageBuildAnnotation]; ok {
		in.state(platform.Windows, "the annotation "+v1alpha1.ImageBuildAnnotation)
		build, err := platform.ParseBuild(shortened(value))
		if err != nil {
			in.object(fmt.Sprintf("in the annotation %s, %v", v1alpha1.ImageBuildAnnotation, err))
		}
		in.build = build
	}
}

func (in *intent) readOS(pod *corev1.Pod) {
	switch linux, windows := selectableOS(pod); {
	case !linux && !windows:
		in.object(unselectable(pod))
	case !linux:
		in.state(platform.Windows, "its node selector or affinity")
	case !windows:
		in.state(platform.Linux, "its node selector or affinity")
	}
	if pod.Spec.OS != nil {
		in.state(platform.OS(pod.Spec.OS.Name), "spec.os")
	}
	if in.hostProcess {
		in.state(platform.Windows, "hostProcess")
	}
	// Kubelet rejects a pod whose own label names another OS.
	if os := platform.OS(pod.Labels[corev1.LabelOSStable]); os == platform.Linux || os == platform.Windows {
		in.state(os, "its label "+corev1.LabelOSStable)
	}
	if in.os != "" && in.os != platform.Linux && in.os != platform.Windows {
		in.object(fmt.Sprintf(`%s says %s; write "linux" or "windows"`, in.osSource, quoted(string(in.os))))
	}
}

func unselectable(pod *corev1.Pod) string {
	for _, key := range []string{corev1.LabelOSStable, labelOSBeta} {
		if value, ok := pod.Spec.NodeSelector[key]; ok && value != string(platform.Windows) {
			return fmt.Sprintf(`the nodeSelector's %s is %s, which no node has; write "linux" or "windows", in lower case`, key, quoted(value))
		}
	}
	return `the pod's node selector and affinity rule out both Linux and Windows nodes; correct what they say of ` +
		corev1.LabelOSStable + `, whose values are "linux" and "windows"`
}
