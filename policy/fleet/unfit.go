package fleet

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Need is what a pod asks of a host, whether or not the cluster has one.
type Need struct {
	Images    reason.Images
	OS        platform.OS
	Isolation v1alpha1.Isolation
	// Selects is nil if the pod's selectors are not to count.
	Selects podspec.PlatformFilter
	// Builds picks among the hosts that would do. It rules none out, since another policy could allow it.
	Builds compiled.Builds
}

// PossibleHosts returns the hosts that could run some images. For each architecture, the images' own builds come first, newest first.
func (x *Index) PossibleHosts(images podimages.Containers, os platform.OS, isolation v1alpha1.Isolation) (hosts []platform.Platform) {
	builds := []platform.Build{0}
	if os == platform.Windows {
		builds = slices.Concat(x.builds, images.Builds())
		slices.Reverse(builds)
	}
	for _, arch := range x.PossibleArchs(images, os) {
		for _, build := range builds {
			host := platform.Platform{OS: os, Arch: arch, Build: build}
			if x.config.Runs(compiled.Host{Platform: host, HyperV: true}, isolation, images) {
				hosts = append(hosts, host)
			}
		}
	}
	return hosts
}

// PossibleArchs returns amd64, and then the other architectures that the images or the nodes have for an OS.
func (x *Index) PossibleArchs(images podimages.Containers, os platform.OS) []platform.Arch {
	others := sets.New[platform.Arch]()
	for _, p := range slices.Concat(images.Platforms(), x.platforms) {
		if p.OS == os {
			others.Insert(p.Arch)
		}
	}
	if os == platform.Linux {
		others.Insert(platform.ARM64)
	}
	return append([]platform.Arch{platform.AMD64}, sets.List(others.Delete("", platform.AMD64))...)
}

// WantedHost returns the host that would best meet a need, or else why none ever could.
func (x *Index) WantedHost(need Need) (platform.Platform, reason.Reason) {
	hosts := x.PossibleHosts(need.Images.Containers, need.OS, need.Isolation)
	if len(hosts) == 0 {
		return platform.Platform{}, reason.NoCommonHost{Images: need.Images, Cluster: x.platforms}
	}
	if need.Selects != nil {
		hosts = slices.DeleteFunc(hosts, func(host platform.Platform) bool { return !need.Selects(host) })
	}
	if len(hosts) == 0 {
		return platform.Platform{}, reason.HostsNotSelected{Images: need.Images, Cluster: x.platforms}
	}
	allowed := slices.IndexFunc(hosts, func(host platform.Platform) bool { return need.Builds.Allows(host.Build) })
	return hosts[max(allowed, 0)], nil
}

// WhyNoNodeRuns is for a pod whose images no node of the cluster runs together.
func (x *Index) WhyNoNodeRuns(need Need) reason.Reason {
	wanted, impossible := x.WantedHost(need)
	if impossible != nil {
		return impossible
	}
	why := reason.NoNodeRuns{Images: need.Images, Cluster: x.platforms, Wanted: wanted}
	// An image that some node does run is not to be rebuilt.
	if atFault := x.config.NeedingRebuild(need.Images.Containers, x.Hosts(need.OS), need.Isolation); len(atFault) > 0 {
		why.Images.Containers = atFault
		why.Base = baseFor(x.platforms.Of(need.OS), x.config.Compatibility())
	}
	return why
}

// baseFor returns the newest base image that the oldest host runs.
func baseFor(hosts []platform.Platform, compatibility platform.Compatibility) platform.Platform {
	for _, host := range slices.SortedFunc(slices.Values(hosts), platform.Compare) {
		if host.OS != platform.Windows {
			return host
		}
		for _, build := range slices.Backward(compatibility.Runs(host.Build)) {
			if build.Tag() != "" {
				return platform.Platform{OS: host.OS, Arch: host.Arch, Build: build}
			}
		}
	}
	return platform.Platform{}
}

// ClosestUnmet returns what keeps a pod off the one of some groups that it comes closest to selecting, or nil.
func ClosestUnmet(pod *corev1.Pod, groups []Group) *podspec.Constraint {
	if len(groups) == 0 {
		return nil
	}
	unmet := make([][]podspec.Constraint, len(groups))
	selection := podspec.SelectionOf(pod)
	for i, g := range groups {
		unmet[i] = selection.Unmet(g.Sample)
	}
	closest := slices.MinFunc(unmet, func(a, b []podspec.Constraint) int { return cmp.Compare(len(a), len(b)) })
	if len(closest) == 0 {
		return nil
	}
	return &closest[0]
}
