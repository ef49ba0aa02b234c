package policy

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelpers "k8s.io/component-helpers/resource"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// vmSize is a utility VM's size, in the units of hcsshim's annotations.
type vmSize struct{ cpus, mebibytes int64 }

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

func sizeOf(size *v1alpha1.Size) vmSize {
	return vmSize{cpus: int64(size.CPU), mebibytes: mebibytes(&size.Memory)}
}

func (s vmSize) plus(overhead corev1.ResourceList) vmSize {
	s.mebibytes += mebibytes(overhead.Memory())
	return s
}

func (s vmSize) holds(need vmSize) bool { return s.cpus >= need.cpus && s.mebibytes >= need.mebibytes }

func (s vmSize) String() string { return fmt.Sprintf("%d CPUs and %d MiB", s.cpus, s.mebibytes) }

// needOf sums a pod's limits, else its requests, as the scheduler sums requests.
func needOf(pod *corev1.Pod) vmSize {
	ceiling := func(r corev1.ResourceRequirements) corev1.ResourceRequirements {
		most := corev1.ResourceList{}
		for _, list := range []corev1.ResourceList{r.Requests, r.Limits} {
			for name, amount := range list {
				if !amount.IsZero() {
					most[name] = amount
				}
			}
		}
		return corev1.ResourceRequirements{Requests: most}
	}
	atCeiling := func(list []corev1.Container) []corev1.Container {
		raised := make([]corev1.Container, len(list))
		for i := range list {
			raised[i] = corev1.Container{Resources: ceiling(list[i].Resources), RestartPolicy: list[i].RestartPolicy}
		}
		return raised
	}
	raised := corev1.Pod{Spec: corev1.PodSpec{InitContainers: atCeiling(pod.Spec.InitContainers), Containers: atCeiling(pod.Spec.Containers)}}
	if pod.Spec.Resources != nil {
		raised.Spec.Resources = new(ceiling(*pod.Spec.Resources))
	}
	sum := resourcehelpers.PodRequests(&raised, resourcehelpers.PodResourcesOptions{})
	return vmSize{cpus: sum.Cpu().Value(), mebibytes: mebibytes(sum.Memory())}
}

// hyperVFits returns the candidates that have a Hyper-V class for the pod, of
// their own build or of a guest's.
func (c *Case) hyperVFits(read []Container, asGuest bool) []fit {
	if c.cluster.config.spec.HyperV == nil {
		return nil
	}
	need := needOf(c.pod)
	var fits []fit
	for i := range c.candidates {
		g := &c.candidates[i]
		offers := c.cluster.offers[g.Host]
		if best := slices.IndexFunc(offers, func(o offer) bool {
			return o.Isolation == v1alpha1.IsolationHyperV && o.isGuest() == asGuest && o.object != nil &&
				c.sizeSuits(&o.Class, need) && allRun(read, platform.Windows, g.Arch, o.ImageBuilds)
		}); best >= 0 {
			fits = append(fits, fit{Group: g, class: &offers[best], open: g.OpenTo(offers[best].tolerations, c.pod.Spec.Tolerations)})
		}
	}
	slices.SortStableFunc(fits, compareFits)
	return fits
}

func (c *Case) sizeSuits(class *Class, need vmSize) bool {
	switch {
	case class.size == nil:
		return true
	case c.intent.size != "":
		return class.size.Name == c.intent.size
	default:
		return sizeOf(class.size).holds(need.plus(class.Overhead))
	}
}

// hyperVImpossible says why no Hyper-V node could take the pod, whatever its images.
func (c *Case) hyperVImpossible() string {
	if c.sharesHost() {
		return "a HostProcess or hostNetwork pod cannot run in a VM; remove those settings, or the annotation that asks for Hyper-V"
	}
	config := c.cluster.config
	if len(config.sizes) == 0 {
		return ""
	}
	need, sized := needOf(c.pod), config.inEachSize(Class{})
	if slices.ContainsFunc(sized, func(class Class) bool { return c.sizeSuits(&class, need) }) {
		return ""
	}
	largest := sized[len(sized)-1]
	return fmt.Sprintf("the pod needs %s, but the largest VM size, %s, has %s; lower its limits, or add a size to the policy",
		need.plus(largest.Overhead), largest.size.Name, sizeOf(largest.size))
}

func (c *Case) hyperVPlacement(class *offer, arch platform.Arch, answers Answers) (p *placement, warnings []string) {
	p = placementOf(class)
	p.annotations = map[string]string{}
	need := needOf(c.pod).plus(class.Overhead)
	size, sized := need, class.size != nil
	if sized {
		size = sizeOf(class.size)
	}
	if sized || size.cpus > defaultVMCPUs {
		p.annotations[v1alpha1.VMCPUAnnotation] = strconv.FormatInt(size.cpus, 10)
	}
	if sized || size.mebibytes > defaultVMMebibytes {
		p.annotations[v1alpha1.VMMemoryAnnotation] = strconv.FormatInt(size.mebibytes, 10)
	}
	if !size.holds(need) {
		warnings = append(warnings, fmt.Sprintf("the pod needs %s, but its VM size, %s, has %s; lower its limits, or remove the annotation %s",
			need, class.size.Name, size, v1alpha1.SizeAnnotation))
	}
	if class.isGuest() {
		warnings = append(warnings, c.pinDigests(p, class, arch, answers)...)
	}
	if c.template {
		p.overhead = nil
	}
	return p, warnings
}

// pinDigests makes containerd pull the guest's entry of each index. Left alone
// it picks by the host's build, whatever the handler.
func (c *Case) pinDigests(p *placement, class *offer, arch platform.Arch, answers Answers) (warnings []string) {
	var loose []Container
	p.digests = map[string]string{}
	for _, container := range c.cluster.config.Containers(c.pod, answers) {
		_, asked := answers[container.ImageName]
		entry, found := container.Image.Find(platform.Windows, arch, class.ImageBuilds)
		switch {
		case asked && container.Err == nil && !container.Image.Index:
		case found && entry.Digest != "" && class.pinDigests:
			p.digests[container.Name] = entry.Digest
		default:
			loose = append(loose, container)
		}
	}
	if len(loose) == 0 {
		return nil
	}
	fix := "set pinDigests on the guest, or name that entry by its digest"
	if class.pinDigests {
		fix = "no registry gave winfit that entry's digest, so name it yourself"
	}
	return []string{fmt.Sprintf("if the image of %s is an index, containerd will pull by the host's build and miss its %s entry; %s",
		named(loose), class.ImageBuilds[0], fix)}
}
