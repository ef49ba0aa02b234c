package policy

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// RuntimeClass returns the class that a pod names, or nil if there is none.
func (c *Cluster) RuntimeClass(pod *corev1.Pod) *nodev1.RuntimeClass {
	if pod.Spec.RuntimeClassName == nil {
		return nil
	}
	return c.classes[*pod.Spec.RuntimeClassName]
}

// WithClassScheduling returns the pod with its class's selector,
// tolerations and overhead, as the API server merges them.
func (c *Cluster) WithClassScheduling(pod *corev1.Pod) *corev1.Pod {
	class := c.RuntimeClass(pod)
	if class == nil || class.Scheduling == nil && class.Overhead == nil {
		return pod
	}
	var ofClass placement
	if class.Scheduling != nil {
		ofClass.nodeSelector = class.Scheduling.NodeSelector
		ofClass.tolerations = class.Scheduling.Tolerations
	}
	if class.Overhead != nil {
		ofClass.overhead = class.Overhead.PodFixed
	}
	merged, _ := ofClass.apply(pod)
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
	why := c.Check(pod, answers)(&Group{Host: host, Sample: podspec.NodeOf(host.Platform)})
	if why == nil || why.Code().IsDoubt() {
		return ""
	}
	return message.Of(why)
}

// Check returns a function that says why a group's nodes cannot start a pod
// once it is bound to one, or why that is not known. It returns nil if they can.
func (c *Cluster) Check(pod *corev1.Pod, answers Answers) func(*Group) Reason {
	check := startCheck{config: c.config, pod: pod, class: c.RuntimeClass(pod)}
	check.images, check.unresolved = containers(c.config.Containers(pod, answers)).partition(podspec.IsHostProcess(pod))
	return check.on
}

type startCheck struct {
	config             *Config
	pod                *corev1.Pod
	class              *nodev1.RuntimeClass
	images, unresolved containers
}

func (s startCheck) on(g *Group) Reason {
	if g.OS == "" {
		return reason.Unlabelled{}
	}
	for _, required := range requiredByKubelet(s.pod) {
		if required.OS != g.OS {
			return reason.RejectedByKubelet{Required: required, Host: g.Platform}
		}
	}
	if g.OS == platform.Windows && podspec.HasPodLevelResources(s.pod) {
		return reason.PodLevelResources{}
	}
	fault, doubt := s.imagesOn(g.Host)
	switch {
	case fault != nil:
		return fault
	case s.class != nil && LacksHandler(g.Sample, s.class.Handler):
		return reason.HandlerMissing{Class: s.class.Name, Handler: s.class.Handler}
	case len(s.unresolved) > 0:
		return reason.Unreadable{Containers: s.unresolved.forReason()}
	default:
		return doubt
	}
}

func (s startCheck) imagesOn(host Host) (fault, doubt Reason) {
	builds, vm, unknown := s.buildsOn(host)
	atFault := s.images.where(func(c *Container) bool {
		switch {
		case s.pod.Spec.RuntimeClassName != nil && !c.Image.Has(platform.Linux) && !c.Image.Has(platform.Windows):
			// The class may be for another kind of image, such as WebAssembly.
			doubt = reason.OpaqueHandler{Class: *s.pod.Spec.RuntimeClassName}
			return false
		case c.runs(host.OS, host.Arch, builds):
			return false
		case unknown != nil && c.runs(host.OS, host.Arch, c.Image.Builds()):
			doubt = unknown
			return false
		default:
			return true
		}
	})
	if len(atFault) > 0 {
		return reason.Mismatch{Images: reason.Images{Containers: atFault.forReason()}, Hosts: []platform.Platform{host.Platform}, VM: vm}, nil
	}
	if vm != 0 && vm != host.Build {
		if missed := s.images.where(func(c *Container) bool { return s.pullsAnotherEntry(c, host, vm) }); len(missed) > 0 {
			return reason.GuestEntryNotPulled{Containers: missed.forReason(), Guest: vm}, nil
		}
	}
	return nil, doubt
}

// pullsAnotherEntry reports whether containerd, which picks from an index by the host's build, misses a guest's entry.
func (s startCheck) pullsAnotherEntry(c *Container, host Host, guest platform.Build) bool {
	wanted, _ := c.Image.Find(host.OS, host.Arch, []platform.Build{guest})
	if !c.Image.Index || !wanted.BuildInIndex {
		return false
	}
	pulled, _ := c.Image.Find(host.OS, host.Arch, s.config.compatibility.Runs(host.Build))
	return pulled != wanted
}

// buildsOn returns the image builds that a host runs under the pod's class, and
// its VM's if it has one, or else why they are not known.
func (s startCheck) buildsOn(host Host) (builds []platform.Build, vm platform.Build, unknown Reason) {
	switch name := s.pod.Spec.RuntimeClassName; {
	case host.Build == 0:
		return nil, 0, reason.Unlabelled{OS: host.OS}
	case name != nil && s.class == nil:
		return nil, 0, reason.ClassUnknown{Name: *name}
	case name == nil || s.class.Handler == string(s.config.spec.Classes.ProcessHandler):
		return s.config.compatibility.Runs(host.Build), 0, nil
	}
	for _, known := range s.config.ClassesOf(Host{Platform: host.Platform, HyperV: true}) {
		// Another's class does what ours of the same handler does.
		isAlike := known.Name == s.class.Name || !Owns(s.class)
		if isAlike && known.Handler == s.class.Handler {
			return known.ImageBuilds, known.ImageBuilds[0], nil
		}
	}
	if strings.Contains(s.class.Handler+s.class.Name, "hyperv") {
		return nil, 0, reason.OpaqueHandler{Class: s.class.Name}
	}
	return s.config.compatibility.Runs(host.Build), 0, nil
}

// Denial returns the message with which winfit's admission policies would deny
// a new pod, or "". The rules and the words mirror the chart's CEL.
func Denial(pod *corev1.Pod, namespaceLabels map[string]string) string {
	if why, refused := pod.Annotations[v1alpha1.RefuseAnnotation]; refused {
		return message.Line(why)
	}
	if !RequiresHyperV(namespaceLabels) || meetsRequiredIsolation(pod) {
		return ""
	}
	return message.RequiresHyperV
}

func meetsRequiredIsolation(pod *corev1.Pod) bool {
	if podspec.IsHostProcess(pod) {
		return false
	}
	inVM := pod.Spec.RuntimeClassName != nil && IsolationOf(*pod.Spec.RuntimeClassName) == v1alpha1.IsolationHyperV
	onLinux := podspec.SelectsLinux(pod) && pod.Spec.NodeName == ""
	return inVM || onLinux
}
