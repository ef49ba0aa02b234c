package policy

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/winfit/winfit/policy/platform"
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
func needIn(class *Class, ceiling corev1.ResourceList) reason.VMSize {
	return reason.VMSize{CPUs: ceiling.Cpu().Value(), Mebibytes: mebibytes(ceiling.Memory()) + mebibytes(class.Overhead.Memory())}
}

func holds(size, need reason.VMSize) bool {
	return size.CPUs >= need.CPUs && size.Mebibytes >= need.Mebibytes
}

// hyperVFits returns the groups that have a Hyper-V class for the pod, of their own build or of a guest's.
func (w windowsPod) hyperVFits(groups []Group, asGuest bool) []fit {
	if w.cluster.config.spec.HyperV == nil {
		return nil
	}
	ceiling := podspec.Ceiling(w.pod)
	var fits []fit
	for i := range groups {
		g := &groups[i]
		if !w.builds.allows(g.Build) {
			continue
		}
		classes := w.cluster.classCandidates[g.Host]
		best := slices.IndexFunc(classes, func(class classCandidate) bool {
			if class.isGuest() != asGuest || !w.runsInVM(&class.Class, g.Arch) {
				return false
			}
			injectable := w.allowed(&class).object != nil && !LacksHandler(g.Sample, class.Handler)
			return injectable && w.sizeSuits(&class.Class, ceiling)
		})
		if best >= 0 {
			fits = append(fits, w.fitOf(g, w.allowed(&classes[best])))
		}
	}
	slices.SortStableFunc(fits, compareFits)
	return fits
}

func (w windowsPod) runsInVM(class *Class, arch platform.Arch) bool {
	images := w.images
	if class.pinDigests {
		images = images.whole()
	}
	return class.Isolation == v1alpha1.IsolationHyperV && images.allRun(platform.Windows, arch, class.ImageBuilds)
}

func (w windowsPod) sizeSuits(class *Class, ceiling corev1.ResourceList) bool {
	switch {
	case class.size == nil:
		return true
	case w.intent.size != "":
		return class.size.Name == w.intent.size
	default:
		return holds(sizeOf(class.size), needIn(class, ceiling))
	}
}

// hyperVImpossible says why no Hyper-V node could take the pod, whatever its images.
func (w windowsPod) hyperVImpossible() Reason {
	if w.sharesHost() {
		return reason.SharesHost{}
	}
	ceiling := podspec.Ceiling(w.pod)
	sized := w.cluster.config.inEachSize(Class{})
	if slices.ContainsFunc(sized, func(class Class) bool { return w.sizeSuits(&class, ceiling) }) {
		return nil
	}
	largest := &sized[len(sized)-1]
	return reason.NoVMHolds{Need: needIn(largest, ceiling), Largest: sizeOf(largest.size)}
}

func (w windowsPod) hyperVPlacement(class *classCandidate, arch platform.Arch, answers Answers) (p *placement, warnings []Reason) {
	p = placementOf(class)
	p.annotations = map[string]string{}
	need := needIn(&class.Class, podspec.Ceiling(w.pod))
	size := need
	sized := class.size != nil
	if sized {
		size = sizeOf(class.size)
	}
	if sized || size.CPUs > defaultVMCPUs {
		p.annotations[v1alpha1.VMCPUAnnotation] = strconv.FormatInt(size.CPUs, 10)
	}
	if sized || size.Mebibytes > defaultVMMebibytes {
		p.annotations[v1alpha1.VMMemoryAnnotation] = strconv.FormatInt(size.Mebibytes, 10)
	}
	if !holds(size, need) {
		warnings = append(warnings, reason.VMTooSmall{Need: need, Size: size})
	}
	if class.isGuest() {
		warnings = append(warnings, w.pinDigests(p, class, arch, answers)...)
	}
	if w.template {
		p.overhead = nil
	}
	return p, warnings
}

func (w windowsPod) needsDigests() bool {
	fits := w.bestFits(w.candidates)
	if len(fits) == 0 || fits[0].class == nil {
		return false
	}
	return fits[0].class.pinDigests
}

// pinDigests makes containerd pull the guest's entry of each index. Left alone
// it picks by the host's build, whatever the handler.
func (w windowsPod) pinDigests(p *placement, class *classCandidate, arch platform.Arch, answers Answers) (warnings []Reason) {
	var unpinned containers
	p.digests = map[string]string{}
	for _, container := range w.cluster.config.Containers(w.pod, answers) {
		_, lookedUp := answers[container.ImageName]
		if isSingleManifest := lookedUp && container.Err == nil && !container.Image.Index; isSingleManifest {
			continue
		}
		if entry, _ := container.whole.Find(platform.Windows, arch, class.ImageBuilds); entry.Digest != "" && class.pinDigests {
			p.digests[container.Name] = entry.Digest
		} else {
			unpinned = append(unpinned, container)
		}
	}
	if len(unpinned) == 0 {
		return nil
	}
	return []Reason{reason.DigestNotPinned{Containers: unpinned.forReason(), Guest: class.ImageBuilds[0], Wanted: class.pinDigests}}
}
