// Package intent reads what a pod says of its OS, its build and its isolation.
package intent

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Intent is what a pod says of itself, before any image is read.
type Intent struct {
	// Required is zero if the pod requires no OS.
	Required reason.RequiredOS
	Declared reason.DeclaredBuild
	// Isolation is the annotations' wish. An unreadable one counts as Hyper-V,
	// so that a typing error cannot lower a pod's isolation.
	Isolation   v1alpha1.Isolation
	Size        string
	HostProcess bool
	// SharesHost is set for a HostProcess or hostNetwork pod, which cannot run in a VM.
	SharesHost bool
	// TiedTo is the one node that the pod can use, if there is just one.
	TiedTo string
	// Conflict is the first thing said that no node could satisfy.
	Conflict reason.Reason
}

// Of reads a pod. hyperVRequired is its namespace's demand, which outranks the pod's wish.
func Of(pod *corev1.Pod, nodes *fleet.Index, hyperVRequired bool) Intent {
	in := Intent{HostProcess: podspec.IsHostProcess(pod), TiedTo: podspec.TiedNode(pod)}
	in.SharesHost = in.HostProcess || pod.Spec.HostNetwork
	in.readIsolation(pod.Annotations, hyperVRequired)
	in.readSize(pod.Annotations, nodes.Config().Sizes())
	in.readBuild(pod)
	in.windowsAnnotation(pod.Annotations, v1alpha1.MoveToAnnotation)
	in.readOS(pod)
	if class := nodes.RuntimeClass(pod); class != nil && class.Handler == nodes.GenericClass().Handler {
		in.RequireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InClass, Name: class.Name})
	}
	if host, _ := nodes.Host(in.TiedTo); host.OS != "" {
		in.RequireOS(reason.RequiredOS{OS: host.OS, Field: reason.InTiedNode, Name: in.TiedTo})
	}
	return in
}

// IsolationUnder returns the isolation setting that the pod has on Windows, given the policy's.
func (in *Intent) IsolationUnder(setting v1alpha1.Isolation) v1alpha1.Isolation {
	switch {
	case in.Isolation != "":
		return in.Isolation
	case in.SharesHost:
		return v1alpha1.IsolationProcess
	default:
		return setting
	}
}

// RequiresHyperV reports whether a namespace admits Windows pods only under Hyper-V.
func RequiresHyperV(namespaceLabels map[string]string) bool {
	return IsHyperV(namespaceLabels[v1alpha1.RequireIsolationLabel])
}

// MarkOf returns the build that a pod's or a template's annotations mark it for. It is zero if they name none.
func MarkOf(annotations map[string]string) platform.Build {
	value, isMarked := annotations[v1alpha1.MoveToAnnotation]
	if !isMarked {
		return 0
	}
	build, _ := platform.ParseBuild(value)
	return build
}

func (in *Intent) setConflict(conflict reason.Reason) {
	if in.Conflict == nil {
		in.Conflict = conflict
	}
}

// RequireOS adds a statement of the OS. One that contradicts an earlier one is a conflict.
func (in *Intent) RequireOS(required reason.RequiredOS) {
	switch in.Required.OS {
	case "":
		in.Required = required
	case required.OS:
	default:
		in.setConflict(reason.TwoSystems{First: in.Required, Second: required})
	}
}

// windowsAnnotation returns one of the annotations that only a Windows pod can have.
func (in *Intent) windowsAnnotation(annotations map[string]string, key string) (value string, ok bool) {
	if value, ok = annotations[key]; ok {
		in.RequireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InAnnotation, Name: key})
	}
	return value, ok
}

// IsHyperV reads the value of a label or an annotation as people spell it.
func IsHyperV(value string) bool {
	return strings.EqualFold(value, "hyperv") || strings.EqualFold(value, "hyper-v")
}

func (in *Intent) readIsolation(annotations map[string]string, hyperVRequired bool) {
	value, ok := in.windowsAnnotation(annotations, v1alpha1.IsolationAnnotation)
	switch word := strings.TrimSpace(value); {
	case !ok:
	case IsHyperV(word):
		in.Isolation = v1alpha1.IsolationHyperV
	case !strings.EqualFold(word, "process"):
		in.Isolation = v1alpha1.IsolationHyperV
		in.setConflict(reason.BadIsolation{Value: value})
	case !hyperVRequired:
		in.Isolation = v1alpha1.IsolationProcess
	}
}

func (in *Intent) readSize(annotations map[string]string, sizes []v1alpha1.Size) {
	value, ok := in.windowsAnnotation(annotations, v1alpha1.SizeAnnotation)
	if !ok {
		return
	}
	if in.Isolation == v1alpha1.IsolationProcess {
		in.setConflict(reason.SizeWithoutVM{})
	}
	in.Isolation = v1alpha1.IsolationHyperV
	in.Size = strings.ToLower(strings.TrimSpace(value))

	names := make([]string, len(sizes))
	for i, size := range sizes {
		names[i] = size.Name
	}
	if !slices.Contains(names, in.Size) {
		in.setConflict(reason.BadSize{Value: value, Sizes: names})
	}
}

func (in *Intent) readBuild(pod *corev1.Pod) {
	if value, ok := pod.Spec.NodeSelector[corev1.LabelWindowsBuild]; ok {
		build, err := platform.ParseBuild(value)
		if err != nil {
			build = platform.Server2022
		}
		if build.Version() != value {
			in.setConflict(reason.BadBuildSelector{Value: value, Like: build})
		}
		in.Declared = reason.DeclaredBuild{Build: build, BySelector: true}
	}
	if value, ok := in.windowsAnnotation(pod.Annotations, v1alpha1.ImageBuildAnnotation); ok {
		build, err := platform.ParseBuild(value)
		if err != nil {
			in.setConflict(reason.BadBuildAnnotation{Value: value})
		}
		in.Declared = reason.DeclaredBuild{Build: build}
	}
}

func (in *Intent) readOS(pod *corev1.Pod) {
	switch linux, windows := podspec.SelectableOS(pod); {
	case !linux && !windows:
		in.setConflict(badOSSelector(pod))
	case !linux:
		in.RequireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InSelector})
	case !windows:
		in.RequireOS(reason.RequiredOS{OS: platform.Linux, Field: reason.InSelector})
	}
	if in.HostProcess {
		in.RequireOS(reason.RequiredOS{OS: platform.Windows, Field: reason.InHostProcess})
	}
	for _, required := range RequiredByKubelet(pod) {
		in.RequireOS(required)
	}
	if os := in.Required.OS; os != "" && !isNodeOS(os) {
		in.setConflict(reason.BadOS{Required: in.Required})
	}
}

// RequiredByKubelet returns the fields for which the kubelet of another OS rejects the pod.
func RequiredByKubelet(pod *corev1.Pod) (fields []reason.RequiredOS) {
	if pod.Spec.OS != nil {
		fields = append(fields, reason.RequiredOS{OS: platform.OS(pod.Spec.OS.Name), Field: reason.InSpecOS})
	}
	if os := platform.OS(pod.Labels[corev1.LabelOSStable]); isNodeOS(os) {
		fields = append(fields, reason.RequiredOS{OS: os, Field: reason.InPodLabel})
	}
	return fields
}

func isNodeOS(os platform.OS) bool { return os == platform.Linux || os == platform.Windows }

func badOSSelector(pod *corev1.Pod) reason.Reason {
	for _, key := range []string{corev1.LabelOSStable, nodespec.LabelOSBeta} {
		if value, ok := pod.Spec.NodeSelector[key]; ok && value != string(platform.Windows) {
			return reason.BadOSSelector{Key: key, Value: value}
		}
	}
	return reason.BadOSSelector{}
}
