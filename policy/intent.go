package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// intent is what a pod says of itself, before any image is read.
type intent struct {
	// required is zero if the pod requires no OS.
	required reason.RequiredOS
	declared reason.DeclaredBuild
	// isolation is the annotations' wish. An unreadable one counts as Hyper-V,
	// so that a typing error cannot lower a pod's isolation.
	isolation   v1alpha1.Isolation
	size        string
	hostProcess bool
	tiedTo      string
	// conflict is the first thing said that no node could satisfy.
	conflict Reason
}

func (c *Cluster) intentOf(pod *corev1.Pod, hyperVRequired bool) intent {
	in := intent{hostProcess: podspec.IsHostProcess(pod), tiedTo: podspec.TiedNode(pod)}
	in.readIsolation(pod.Annotations, hyperVRequired)
	in.readSize(pod.Annotations, c.config.sizes)
	in.readBuild(pod)
	in.readOS(pod)
	if host, ok := c.Host(in.tiedTo); ok && host.OS != "" {
		in.requireOS(reason.RequiredOS{OS: host.OS, Field: reason.InTiedNode, Name: in.tiedTo})
	}
	return in
}

func (in *intent) setConflict(conflict Reason) {
	if in.conflict == nil {
		in.conflict = conflict
	}
}

func (in *intent) requireOS(required reason.RequiredOS) {
	switch in.required.OS {
	case "":
		in.required = required
	case required.OS:
	default:
		in.setConflict(reason.TwoSystems{First: in.required, Second: required})
	}
}

// windowsAnnotation returns one of the annotations that only a Windows pod can have.
func (in *intent) windowsAnnotation(annotations map[string]string, key string) (value string, ok bool) {
	if value, ok = annotations[key]; ok {
		in.requireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InAnnotation, Name: key})
	}
	return value, ok
}

func isHyperV(value string) bool {
	return strings.EqualFold(value, "hyperv") || strings.EqualFold(value, "hyper-v")
}

func (in *intent) readIsolation(annotations map[string]string, hyperVRequired bool) {
	value, ok := in.windowsAnnotation(annotations, v1alpha1.IsolationAnnotation)
	switch word := strings.TrimSpace(value); {
	case !ok:
	case isHyperV(word):
		in.isolation = v1alpha1.IsolationHyperV
	case !strings.EqualFold(word, "process"):
		in.isolation = v1alpha1.IsolationHyperV
		in.setConflict(reason.BadIsolation{Value: value})
	case !hyperVRequired:
		in.isolation = v1alpha1.IsolationProcess
	}
}

func (in *intent) readSize(annotations map[string]string, sizes []v1alpha1.Size) {
	value, ok := in.windowsAnnotation(annotations, v1alpha1.SizeAnnotation)
	if !ok {
		return
	}
	if in.isolation == v1alpha1.IsolationProcess {
		in.setConflict(reason.SizeWithoutVM{})
	}
	in.isolation = v1alpha1.IsolationHyperV
	in.size = strings.ToLower(strings.TrimSpace(value))

	names := make([]string, len(sizes))
	for i, size := range sizes {
		names[i] = size.Name
	}
	if !slices.Contains(names, in.size) {
		in.setConflict(reason.BadSize{Value: value, Sizes: names})
	}
}

func (in *intent) readBuild(pod *corev1.Pod) {
	if value, ok := pod.Spec.NodeSelector[corev1.LabelWindowsBuild]; ok {
		build, err := platform.ParseBuild(value)
		if err != nil {
			build = platform.Server2022
		}
		if build.Version() != value {
			in.setConflict(reason.BadBuildSelector{Value: value, Like: build})
		}
		in.declared = reason.DeclaredBuild{Build: build, BySelector: true}
	}
	if value, ok := in.windowsAnnotation(pod.Annotations, v1alpha1.ImageBuildAnnotation); ok {
		build, err := platform.ParseBuild(value)
		if err != nil {
			in.setConflict(reason.BadBuildAnnotation{Value: value})
		}
		in.declared = reason.DeclaredBuild{Build: build}
	}
}

func (in *intent) readOS(pod *corev1.Pod) {
	switch linux, windows := podspec.SelectableOS(pod); {
	case !linux && !windows:
		in.setConflict(badOSSelector(pod))
	case !linux:
		in.requireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InSelector})
	case !windows:
		in.requireOS(reason.RequiredOS{OS: platform.Linux, Field: reason.InSelector})
	}
	if in.hostProcess {
		in.requireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InHostProcess})
	}
	for _, required := range requiredByKubelet(pod) {
		in.requireOS(required)
	}
	if os := in.required.OS; os != "" && !isNodeOS(os) {
		in.setConflict(reason.BadOS{Required: in.required})
	}
}

// requiredByKubelet returns the fields for which the kubelet of another OS rejects the pod.
func requiredByKubelet(pod *corev1.Pod) (fields []reason.RequiredOS) {
	if pod.Spec.OS != nil {
		fields = append(fields, reason.RequiredOS{OS: platform.OS(pod.Spec.OS.Name), Field: reason.InSpecOS})
	}
	if os := platform.OS(pod.Labels[corev1.LabelOSStable]); isNodeOS(os) {
		fields = append(fields, reason.RequiredOS{OS: os, Field: reason.InPodLabel})
	}
	return fields
}

func isNodeOS(os platform.OS) bool { return os == platform.Linux || os == platform.Windows }

func badOSSelector(pod *corev1.Pod) Reason {
	for _, key := range []string{corev1.LabelOSStable, podspec.LabelOSBeta} {
		if value, ok := pod.Spec.NodeSelector[key]; ok && value != string(platform.Windows) {
			return reason.BadOSSelector{Key: key, Value: value}
		}
	}
	return reason.BadOSSelector{}
}

// TiedNode returns the one node that a pod can use, by its nodeName or by the
// affinity that a DaemonSet's pods get. It returns "" for any other pod.
func TiedNode(pod *corev1.Pod) string { return podspec.TiedNode(pod) }
