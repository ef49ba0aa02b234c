package choice

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// What hcsshim gives a VM that has no annotations, whatever the pod's resources.
const (
	defaultVMCPUs      = 2
	defaultVMMebibytes = 1024
)

func mebibytes(q *resource.Quantity) int64 {
	const mebibyte, most = 1 << 20, 1 << 60
	if q.CmpInt64(most) > 0 {
		return most / mebibyte
	}
	return (q.Value() + mebibyte - 1) / mebibyte
}

func sizeOf(size *v1alpha1.Size) reason.VMSize {
	return reason.VMSize{Name: size.Name, CPUs: int64(size.CPU), Mebibytes: mebibytes(&size.Memory)}
}

// needIn returns the VM that a pod's ceiling needs under a class.
func needIn(class *compiled.Class, ceiling corev1.ResourceList) reason.VMSize {
	return reason.VMSize{CPUs: ceiling.Cpu().Value(), Mebibytes: mebibytes(ceiling.Memory()) + mebibytes(class.Overhead.Memory())}
}

func holds(size, need reason.VMSize) bool {
	return size.CPUs >= need.CPUs && size.Mebibytes >= need.Mebibytes
}

// preferredVMs returns the open Hyper-V fits of the preferred build.
func (w windowsPod) preferredVMs(groups []fleet.Group) []fit {
	preferred := w.preferredBuild()
	if preferred == 0 {
		return nil
	}
	groups = where(groups, func(g fleet.Group) bool { return g.Build == preferred })
	for _, asGuest := range []bool{false, true} {
		if fits := w.hyperVFits(groups, asGuest); hasOpen(fits) {
			return fits
		}
	}
	return nil
}

// hyperVFits returns the groups that have a Hyper-V class for the pod, of their own build or of a guest's.
func (w windowsPod) hyperVFits(groups []fleet.Group, asGuest bool) (fits []fit) {
	for i := range groups {
		g := &groups[i]
		if !g.HyperV || !w.builds.Allows(g.Build) {
			continue
		}
		if class := w.hyperVClassOn(g, asGuest); class != nil {
			fits = append(fits, w.fitOf(g, class))
		}
	}
	slices.SortStableFunc(fits, compareFits)
	return fits
}

// hyperVClassOn returns the first class of a group that runs the pod and can be injected, or nil.
func (w windowsPod) hyperVClassOn(g *fleet.Group, asGuest bool) *fleet.Class {
	ceiling := podspec.Ceiling(w.pod)
	for _, class := range w.fleet.ClassesOf(g.Host) {
		if class.IsGuest() != asGuest || !w.runsInVM(&class.Class, g.Arch) {
			continue
		}
		if w.whyUnusable(&class, g) == nil && w.sizeSuits(&class.Class, ceiling) {
			return w.allowed(&class)
		}
	}
	return nil
}

// whyUnusable says why the pod cannot have a class on some nodes, or returns nil.
func (w windowsPod) whyUnusable(class *fleet.Class, g *fleet.Group) reason.Reason {
	switch {
	case class.Object == nil:
		return reason.ClassUnusable{Name: class.Name}
	case nodespec.LacksHandler(g.Sample, class.Handler):
		return reason.NoNodeHasHandler{HandlerMissing: reason.HandlerMissing{Class: class.Name, Handler: class.Handler}}
	case w.allowed(class).Object == nil:
		return reason.ClassNotAllowed{Name: class.Name}
	default:
		return nil
	}
}

func (w windowsPod) runsInVM(class *compiled.Class, arch platform.Arch) bool {
	if class.Isolation != v1alpha1.IsolationHyperV {
		return false
	}
	images := w.images
	if class.PinDigests {
		images = images.Whole()
	}
	return images.AllRun(platform.Windows, arch, class.ImageBuilds)
}

func (w windowsPod) sizeSuits(class *compiled.Class, ceiling corev1.ResourceList) bool {
	switch {
	case class.Size == nil:
		return true
	case w.size != "":
		return class.Size.Name == w.size
	default:
		return holds(sizeOf(class.Size), needIn(class, ceiling))
	}
}

// hyperVImpossible says why no Hyper-V node could take the pod, whatever its images.
func (w windowsPod) hyperVImpossible() reason.Reason {
	if w.sharesHost {
		return reason.SharesHost{}
	}
	ceiling := podspec.Ceiling(w.pod)
	sized := w.fleet.Config().InEachSize(compiled.Class{})
	if slices.ContainsFunc(sized, func(class compiled.Class) bool { return w.sizeSuits(&class, ceiling) }) {
		return nil
	}
	largest := &sized[len(sized)-1]
	return reason.NoVMHolds{Need: needIn(largest, ceiling), Largest: sizeOf(largest.Size)}
}

func (w windowsPod) hyperVPlacement(f fit) (p *injection.Placement, warnings []reason.Reason) {
	p = placementOf(f.class)
	need := needIn(&f.class.Class, podspec.Ceiling(w.pod))
	if f.class.Size == nil {
		p.Annotations = vmAnnotations(need, reason.VMSize{CPUs: defaultVMCPUs, Mebibytes: defaultVMMebibytes})
	} else {
		size := sizeOf(f.class.Size)
		p.Annotations = vmAnnotations(size, reason.VMSize{})
		if !holds(size, need) {
			warnings = append(warnings, reason.VMTooSmall{Need: need, Size: size})
		}
	}
	if f.class.IsGuest() {
		warnings = append(warnings, w.pinDigests(p, f)...)
	}
	// The API server adds it to each pod of a manifest.
	if w.forManifest {
		p.Overhead = nil
	}
	return p, warnings
}

// vmAnnotations returns those that make a VM grow from one size to another.
func vmAnnotations(size, from reason.VMSize) map[string]string {
	annotations := map[string]string{}
	if size.CPUs > from.CPUs {
		annotations[v1alpha1.VMCPUAnnotation] = strconv.FormatInt(size.CPUs, 10)
	}
	if size.Mebibytes > from.Mebibytes {
		annotations[v1alpha1.VMMemoryAnnotation] = strconv.FormatInt(size.Mebibytes, 10)
	}
	return annotations
}

// NeedsDigests reports whether a pod that declares its build goes to a guest that pins digests, which only a registry knows.
func NeedsDigests(in Input) bool {
	w := newWindowsPod(&in, in.subject())
	fits := w.bestFits(w.candidates)
	if len(fits) == 0 || fits[0].class == nil {
		return false
	}
	return fits[0].class.PinDigests
}

// pinDigests makes containerd pull the guest's entry of each index. Left alone
// it picks by the host's build, whatever the handler.
func (w windowsPod) pinDigests(p *injection.Placement, f fit) (warnings []reason.Reason) {
	var unpinned podimages.Containers
	p.Digests = map[string]string{}
	for _, container := range w.fleet.Config().Containers(w.pod, w.answers) {
		if container.IsVolume || w.isSingleManifest(container) {
			continue
		}
		entry, _ := container.Whole.Find(platform.Windows, f.Arch, f.class.ImageBuilds)
		if entry.Digest != "" && f.class.PinDigests {
			p.Digests[container.Name] = entry.Digest
		} else {
			unpinned = append(unpinned, container)
		}
	}
	if len(unpinned) == 0 {
		return nil
	}
	return []reason.Reason{reason.DigestNotPinned{Containers: unpinned, Guest: f.vm(), Wanted: f.class.PinDigests}}
}

// isSingleManifest goes by the registry alone, since the policy's images do not say.
func (w windowsPod) isSingleManifest(container podimages.Container) bool {
	if _, lookedUp := w.answers[container.ImageName]; !lookedUp {
		return false
	}
	return container.Err == nil && !container.Image.Index
}
