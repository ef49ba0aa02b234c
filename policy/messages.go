package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// A message names the containers at fault, what their images hold, what the
// cluster has, and the fix. It holds no count of nodes, so that a second call
// for the same pod writes the same words.

func placed(fits []fit, p *placement) string {
	hosts := []platform.Platform{fits[0].Platform}
	how := "with process isolation"
	if class := fits[0].class; class != nil {
		how = "in a Hyper-V VM of " + class.ImageBuilds[0].String()
	} else {
		for _, f := range fits {
			if !slices.Contains(hosts, f.Platform) {
				hosts = append(hosts, f.Platform)
			}
		}
	}
	message := "fits Windows Server " + listed(releaseNames(hosts, "(unlabelled)")) + " " + how
	if p.class != "" {
		message += ", as class " + p.class
	}
	if !fits[0].open {
		message += ", but each such node is cordoned, not Ready or has a taint that the pod does not tolerate"
	}
	return message
}

func (c *Case) buildlessWarnings(read []Container) []string {
	buildless := where(read, func(c *Container) bool {
		return slices.ContainsFunc(c.Image.Entries, func(e platform.Entry) bool { return e.OS == platform.Windows && e.Build == 0 })
	})
	if len(buildless) == 0 || c.intent.hostProcess {
		return nil
	}
	return []string{fmt.Sprintf("the image of %s names no Windows build, so it may go to a node that cannot start it; "+
		"rebuild it with its os.version, or annotate the pod with %s", named(buildless), v1alpha1.ImageBuildAnnotation)}
}

// inventory says what the cluster has.
func (c *Cluster) inventory() string {
	var hosts []platform.Platform
	for _, members := range c.cohorts {
		if members.host.OS != "" {
			hosts = append(hosts, members.host.Platform)
		}
	}
	if len(hosts) == 0 {
		return "the cluster has no nodes"
	}
	return "the cluster has " + describe(hosts, "with no build label")
}

func (c *Case) wrongOS(wrong []Container) string {
	os := osName(c.intent.os)
	return fmt.Sprintf("%s, but the pod needs %s because of %s (%s); use an image built for %s, or change that",
		builtFor(wrong), os, c.intent.osSource, c.cluster.inventory(), os)
}

func (c *Case) mixedOS(atFault []Container) string {
	return fmt.Sprintf("%s, but one node must run all of a pod's containers (%s); use images that share Linux or Windows",
		builtFor(atFault), c.cluster.inventory())
}

// impossible is for images that no conceivable node runs, or none that the pod selects.
func (c *Case) impossible(read []Container, onlyBySelection bool) string {
	if onlyBySelection {
		return fmt.Sprintf("%s, but the pod's node selector or affinity rules out every build and architecture that could run %s (%s); "+
			"change the selector, or the image", builtFor(read), itOrThem(read), c.cluster.inventory())
	}
	return fmt.Sprintf("%s, but no one node can run that (%s); rebuild the images on one base, for one architecture",
		builtFor(read), c.cluster.inventory())
}

func (c *Case) tiedElsewhere() string {
	return fmt.Sprintf("the pod is tied to node %s, which its node selector or affinity rules out; change one of them", quoted(c.intent.tiedTo))
}

func (c *Case) nodeUnknown() string {
	return fmt.Sprintf("the pod is tied to node %s, whose OS is not known; check the node's name", quoted(c.intent.tiedTo))
}

func (c *Case) unfitOnTiedNode(read []Container) string {
	host := c.candidates[0].Host
	runs, fix := c.cluster.config.compatibility.Runs(host.Build), "keep the pod off that node, or use an image that it runs"
	if c.needsHyperV(host.OS) {
		runs, fix = []platform.Build{host.Build}, "use a node that the policy's hyperV selects, of the image's build"
	}
	atFault := where(read, func(c *Container) bool { return !c.runs(host.OS, host.Arch, runs) })
	if len(atFault) == 0 {
		atFault = read
	}
	return fmt.Sprintf("%s, but its node %s runs %s; %s", builtFor(atFault), quoted(c.intent.tiedTo), describeHost(host), fix)
}

// windowsHosts returns the platforms of the Windows candidates that pass a test,
// and whether the pod's selectors leave out other Windows nodes that do.
func (c *Case) windowsHosts(test func(Host) bool) (hosts []platform.Platform, narrowed bool) {
	for _, g := range c.candidates {
		if g.OS == platform.Windows && test(g.Host) && !slices.Contains(hosts, g.Platform) {
			hosts = append(hosts, g.Platform)
		}
	}
	slices.SortFunc(hosts, func(a, b platform.Platform) int { return int(a.Build) - int(b.Build) })
	return hosts, slices.ContainsFunc(c.cluster.cohorts, func(members cohort) bool {
		return members.host.OS == platform.Windows && test(members.host) && !slices.Contains(hosts, members.host.Platform)
	})
}

// whatNodesRun returns the middle of a message, such as "the Windows nodes run 2022 and 2025".
func (c *Case) whatNodesRun(kind string, hosts []platform.Platform, narrowed bool) string {
	builds := listed(releaseNames(hosts, "an unlabelled build"))
	switch {
	case len(hosts) == 0 && narrowed:
		return fmt.Sprintf("the pod's node selector, affinity or nodeName matches no %s node (%s)", kind, c.cluster.inventory())
	case len(hosts) == 0:
		return fmt.Sprintf("there is no %s node (%s)", kind, c.cluster.inventory())
	case narrowed:
		return fmt.Sprintf("the %s nodes that the pod selects run %s", kind, builds)
	default:
		return fmt.Sprintf("the %s nodes run %s", kind, builds)
	}
}

func (c *Case) waiting(read []Container, wanted platform.Platform) string {
	hosts, narrowed := c.windowsHosts(func(Host) bool { return true })
	compatibility := c.cluster.config.compatibility
	atFault := where(read, func(c *Container) bool {
		return !slices.ContainsFunc(hosts, func(h platform.Platform) bool { return c.runs(h.OS, h.Arch, compatibility.Runs(h.Build)) })
	})
	if len(atFault) == 0 {
		atFault = read
	}
	var fixes []string
	if base := c.baseFor(hosts); base != "" {
		fixes = append(fixes, fmt.Sprintf("rebuild %s on %s", itOrThem(atFault), base))
	}
	if slices.ContainsFunc(hosts, func(h platform.Platform) bool { return h.Build == 0 }) {
		fixes = append(fixes, "give the nodes their build label")
	}
	if narrowed {
		fixes = append(fixes, "select other nodes")
	}
	fixes = append(fixes, "add a "+releaseNames([]platform.Platform{wanted}, "")[0]+" pool")
	return fmt.Sprintf("%s, but %s; %s", builtFor(atFault), c.whatNodesRun("Windows", hosts, narrowed), strings.Join(fixes, ", or "))
}

// baseFor returns the base image to rebuild on: the newest that the oldest host runs.
func (c *Case) baseFor(hosts []platform.Platform) string {
	for _, host := range hosts {
		for _, build := range slices.Backward(c.cluster.config.compatibility.Runs(host.Build)) {
			if tag := build.Tag(); tag != "" {
				return strings.TrimSuffix(tag+" for "+string(host.Arch), " for "+string(platform.AMD64))
			}
		}
	}
	return ""
}

func (c *Case) waitingForHyperV(read []Container, wanted platform.Platform) string {
	if c.cluster.config.spec.HyperV == nil {
		return "the policy has no hyperV section; add one that selects the nodes that offer Hyper-V"
	}
	for _, g := range c.candidates {
		for _, o := range c.cluster.offers[g.Host] {
			if o.Isolation == v1alpha1.IsolationHyperV && o.object == nil && allRun(read, g.OS, g.Arch, o.ImageBuilds) {
				return fmt.Sprintf("the class %s is missing or is not winfit's; see the policy's conditions", o.Name)
			}
		}
	}
	hosts, narrowed := c.windowsHosts(func(h Host) bool { return h.HyperV })
	fix := "add a " + releaseNames([]platform.Platform{wanted}, "")[0] + " pool that matches hyperV.nodeSelector"
	if slices.ContainsFunc(hosts, func(h platform.Platform) bool { return h.Build > wanted.Build }) {
		fix += ", or a " + wanted.Build.String() + " guest"
	}
	return fmt.Sprintf("%s, but %s; %s", builtFor(read), c.whatNodesRun("Hyper-V", hosts, narrowed), fix)
}

func (c *Case) unresolved(unread []Container, partial verdict) string {
	causes := strings.Join(each(unread, func(c *Container) string {
		return "the image of " + c.label() + " cannot be read: " + c.Err.Error()
	}), "; ")
	switch {
	case partial.os == "":
		return causes + " (the pod is not placed, and " + c.cluster.inventory() + ")"
	case partial.outcome == v1alpha1.Waiting:
		return causes + "; also, " + partial.message
	default:
		return causes + " (the pod is placed on " + osName(partial.os) + " by what else is known, and " + c.cluster.inventory() + ")"
	}
}
