package verdict

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// startCheck says whether a node can start a pod that is bound to it, whoever placed the pod.
type startCheck struct {
	config *policy.Config
	pod    *corev1.Pod
	// class is nil if the pod names none, or one that is not known.
	class              *nodev1.RuntimeClass
	images, unresolved podimages.Containers
	volumes            []Volume
	drivers            Drivers
}

func (e Evaluator) startCheckOf(pod *corev1.Pod, answers policy.Answers, volumes []Volume) startCheck {
	check := startCheck{config: e.Cluster.Config(), pod: pod, class: e.Cluster.RuntimeClass(pod), volumes: volumes, drivers: e.Drivers}
	check.images, check.unresolved = check.config.Images(pod, answers)
	return check
}

// on returns why a group's nodes cannot start the pod, or else why that is not known. Both are nil if they can.
func (s startCheck) on(g *fleet.Group) (fault, doubt reason.Reason) {
	if g.OS == "" {
		return nil, reason.Unlabelled{}
	}
	if rejection := s.rejectionBy(g.Host); rejection != nil {
		return rejection, nil
	}
	fault, doubt = s.imagesOn(g.Host)
	fault = firstOf(fault, s.flawOn(g.OS), s.drivers.missingOn(g.Sample, s.volumes))
	switch {
	case fault != nil:
		return fault, nil
	case s.class != nil && nodespec.LacksHandler(g.Sample, s.class.Handler):
		return reason.HandlerMissing{Class: s.class.Name, Handler: s.class.Handler}, nil
	case len(s.unresolved) > 0:
		return nil, reason.Unreadable{Containers: s.unresolved}
	default:
		return nil, doubt
	}
}

// rejectionBy returns why a host's kubelet would not even try the pod.
func (s startCheck) rejectionBy(host compiled.Host) reason.Reason {
	for _, required := range intent.RequiredByKubelet(s.pod) {
		if required.OS != host.OS {
			return reason.RejectedByKubelet{Required: required, Host: host.Platform}
		}
	}
	if host.OS == platform.Windows && podspec.HasPodLevelResources(s.pod) {
		return reason.PodLevelResources{}
	}
	return nil
}

// flawOn returns what of the pod or its volumes no node of an OS can run.
func (s startCheck) flawOn(os platform.OS) reason.Reason {
	if os != platform.Windows {
		return nil
	}
	if flaw, found := podspec.InvalidOnWindows(s.pod); found {
		return reason.Flawed{Flaw: flaw}
	}
	for _, volume := range s.volumes {
		if volume.IsNFS {
			return reason.Flawed{Flaw: podspec.Flaw{Kind: podspec.NFSOnWindows, Where: volume.Name}}
		}
	}
	return nil
}

// runtime is what a host runs under a pod's class.
type runtime struct {
	builds []platform.Build
	// vm is the build of the pod's VM, if it has one.
	vm platform.Build
	// unknown is set in place of the others if they cannot be told.
	unknown reason.Reason
}

func (s startCheck) runtimeOf(host compiled.Host) runtime {
	process := runtime{builds: s.config.Compatibility().Runs(host.Build)}
	switch name := s.pod.Spec.RuntimeClassName; {
	case host.Build == 0:
		return runtime{unknown: reason.Unlabelled{OS: host.OS}}
	case name == nil:
		return process
	case s.class == nil:
		return runtime{unknown: reason.ClassUnknown{Name: *name}}
	case s.class.Handler == string(s.config.Spec().Classes.ProcessHandler):
		return process
	}
	for _, known := range s.config.ClassesOf(compiled.Host{Platform: host.Platform, HyperV: true}) {
		// Another's class does what ours of the same handler does.
		isAlike := known.Name == s.class.Name || !classstate.IsManaged(s.class)
		if isAlike && known.Handler == s.class.Handler {
			return runtime{builds: known.ImageBuilds, vm: known.ImageBuilds[0]}
		}
	}
	if s.class.Handler == v1alpha1.StockHyperVHandler {
		return runtime{builds: []platform.Build{host.Build}, vm: host.Build}
	}
	if strings.Contains(s.class.Handler+s.class.Name, "hyperv") {
		return runtime{unknown: reason.OpaqueHandler{Class: s.class.Name}}
	}
	return process
}

func (s startCheck) imagesOn(host compiled.Host) (fault, doubt reason.Reason) {
	runs := s.runtimeOf(host)
	var atFault podimages.Containers
	for _, c := range s.images {
		switch {
		case s.pod.Spec.RuntimeClassName != nil && holdsNoNodeOS(c):
			// The class may be for another kind of image, such as WebAssembly.
			doubt = reason.OpaqueHandler{Class: *s.pod.Spec.RuntimeClassName}
		case c.Runs(host.OS, host.Arch, runs.builds):
		case runs.unknown != nil && c.Runs(host.OS, host.Arch, c.Image.Builds()):
			doubt = runs.unknown
		default:
			atFault = append(atFault, c)
		}
	}
	if len(atFault) > 0 {
		return reason.Mismatch{Images: reason.Images{Containers: atFault}, Hosts: []platform.Platform{host.Platform}, VM: runs.vm}, nil
	}
	if lacking := s.images.Where(func(c podimages.Container) bool { return c.Image.Pulled(host.OS, host.Arch, runs.builds).IsMissing }); len(lacking) > 0 {
		return reason.EntryMissing{Containers: lacking}, nil
	}
	if runs.vm == 0 || runs.vm == host.Build {
		return nil, doubt
	}
	if missed := s.images.Where(func(c podimages.Container) bool { return s.pullsAnotherEntry(c, host, runs.vm) }); len(missed) > 0 {
		return reason.GuestEntryNotPulled{Containers: missed, Guest: runs.vm}, nil
	}
	return nil, doubt
}

func holdsNoNodeOS(c podimages.Container) bool {
	return !c.Image.Has(platform.Linux) && !c.Image.Has(platform.Windows)
}

// pullsAnotherEntry reports whether containerd, which picks from an index by the host's build, misses a guest's entry.
func (s startCheck) pullsAnotherEntry(c podimages.Container, host compiled.Host, guest platform.Build) bool {
	wanted, _ := c.Image.Find(host.OS, host.Arch, []platform.Build{guest})
	if !c.Image.Index || !wanted.BuildInIndex {
		return false
	}
	pulled, _ := c.Image.Find(host.OS, host.Arch, s.config.Compatibility().Runs(host.Build))
	return pulled != wanted
}
