// Package verify starts small pods on real nodes, and sets what happens beside what winfit predicts.
//
//	trials.go   which pods, and the prediction for each
//	run.go      creating, following and removing them
//	observe.go  what a pod's status and events say
//	fix.go      the change of policy that a disagreement calls for
//	print.go    the table, and Markdown with no names
package verify

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Result is what a pod does, or should.
type Result string

// The results.
const (
	Starts    Result = "starts"
	Fails     Result = "fails"
	NotTested Result = "not tested"
)

// Report is the output of verify -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	Items []*Trial `json:"items"`
	// Patch is a merge patch for the policy, and Advice is about what no policy can fix.
	Patch  *Patch   `json:"patch,omitempty"`
	Advice []string `json:"advice,omitempty"`
}

// Trial is one image under one class on one node.
type Trial struct {
	Node string `json:"node"`
	// Host describes the node without naming it.
	Host       string `json:"host"`
	Class      string `json:"class"`
	ImageBuild string `json:"imageBuild"`
	Predicted  Result `json:"predicted"`
	Observed   Result `json:"observed"`
	// Cause is in winfit's words, and Message in the node's.
	Cause   Cause  `json:"cause,omitempty"`
	Message string `json:"message,omitempty"`

	node  *corev1.Node
	class compiled.Class
	build platform.Build
	pod   *corev1.Pod
	// round keeps a node to one class at a time, since each Hyper-V pod takes a VM.
	round int
}

func (t *Trial) disagrees() bool { return t.Observed != NotTested && t.Observed != t.Predicted }

func imageBuilds() []platform.Build {
	return []platform.Build{platform.Server2019, platform.Server2022, platform.Server2025}
}

// Images returns those of a repository whose tags are as nanoserver's.
func Images(repository string) (images []string) {
	for _, build := range imageBuilds() {
		images = append(images, repository+":"+build.Tag())
	}
	return images
}

// Plan returns the trials for one node of each kind. The snapshot has answers for the images, or for none that it could not read.
func Plan(snapshot *cluster.Snapshot, images []string) *Report {
	config := snapshot.Cluster.Config()
	report := &Report{Items: []*Trial{}}
	evaluator := snapshot.Evaluator("")
	evaluator.Answers = policy.Answers{}
	for i, image := range images {
		// The prediction goes by the tag, since nodes may reach a registry that this machine cannot.
		entry := platform.Entry{Platform: platform.Platform{OS: platform.Windows, Build: imageBuilds()[i]}, BuildInIndex: true}
		evaluator.Answers[image] = policy.Answer{Image: platform.Image{Entries: []platform.Entry{entry}}}
	}
	for _, node := range oneOfEachKind(config, snapshot.Nodes) {
		host := config.HostOf(node)
		var ofNode []*Trial
		for round, class := range append([]compiled.Class{config.GenericClass()}, config.ClassesOf(host)...) {
			for i, build := range imageBuilds() {
				t := &Trial{
					Node:       node.Name,
					Host:       describe(node, host),
					Class:      class.Name,
					ImageBuild: build.String(),
					Predicted:  Fails,
					Observed:   NotTested,
					Cause:      NotRun,
					node:       node, class: class, build: build, pod: podFor(node, class, images[i]), round: round,
				}
				if !evaluator.EvaluateStored(t.pod).Verdict.IsBad() {
					t.Predicted = Starts
				}
				t.pinDigest(config, host, snapshot.Answers[images[i]])
				ofNode = append(ofNode, t)
			}
		}
		report.Items = append(report.Items, shareAcrossClasses(ofNode)...)
	}
	return report
}

// shareAcrossClasses is for classes with one handler. To a node they are the same, so what one starts, all do.
func shareAcrossClasses(ofNode []*Trial) []*Trial {
	for _, t := range ofNode {
		if slices.ContainsFunc(ofNode, func(other *Trial) bool { return other.Predicted == Starts && other.looksTheSameToNode(t) }) {
			t.Predicted = Starts
		}
	}
	return ofNode
}

func (t *Trial) looksTheSameToNode(other *Trial) bool {
	return t.class.Handler == other.class.Handler && t.pod.Spec.Containers[0].Image == other.pod.Spec.Containers[0].Image
}

// pinDigest does as the webhook does for a guest's image.
func (t *Trial) pinDigest(config *policy.Config, host compiled.Host, answer policy.Answer) {
	guest := guestOf(config, t)
	if guest == nil || !guest.PinDigests {
		return
	}
	if t.class.ImageBuilds[0] != t.build {
		return
	}
	entry, found := answer.Image.Find(platform.Windows, host.Arch, t.class.ImageBuilds)
	if !found {
		t.Cause = ImageUnread
	} else if entry.Digest != "" {
		t.pod.Spec.Containers[0].Image += "@" + entry.Digest
	}
}

// guestOf returns nil unless the trial's class boots an older build than its host's.
func guestOf(config *policy.Config, t *Trial) *v1alpha1.Guest {
	if t.class.Isolation != v1alpha1.IsolationHyperV || t.class.ImageBuilds[0] == t.class.HostBuild {
		return nil
	}
	guests := config.Spec().HyperV.Guests
	return &guests[slices.IndexFunc(guests, func(g v1alpha1.Guest) bool { return buildOf(g.Build) == t.class.ImageBuilds[0] })]
}

func buildOf(written v1alpha1.Build) platform.Build {
	build, _ := platform.ParseBuild(written.String())
	return build
}

func describe(node *corev1.Node, host compiled.Host) string {
	info := node.Status.NodeInfo
	return fmt.Sprintf("%s %s, %s, %s", host.Build, host.Arch, cmp.Or(info.KernelVersion, "unknown revision"), cmp.Or(info.ContainerRuntimeVersion, "unknown runtime"))
}

// oneOfEachKind prefers a node that is open. A node with no build label has no prediction.
func oneOfEachKind(config *policy.Config, nodes []*corev1.Node) (chosen []*corev1.Node) {
	indexOf := map[string]int{}
	for _, node := range nodes {
		host := config.HostOf(node)
		if host.Build == 0 {
			continue
		}
		var handlers []string
		for _, handler := range node.Status.RuntimeHandlers {
			handlers = append(handlers, handler.Name)
		}
		kind := fmt.Sprint(describe(node, host), host.HyperV, slices.Sorted(slices.Values(handlers)))
		if i, seen := indexOf[kind]; !seen {
			indexOf[kind] = len(chosen)
			chosen = append(chosen, node)
		} else if !fleet.IsOpenToAll(chosen[i]) && fleet.IsOpenToAll(node) {
			chosen[i] = node
		}
	}
	return chosen
}

// podFor returns one that meets the restricted level of Pod Security, and that ends by itself.
func podFor(node *corev1.Node, class compiled.Class, image string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: class.Name + "-"},
		Spec: corev1.PodSpec{
			NodeName: node.Name, RuntimeClassName: &class.Name, OS: &corev1.PodOS{Name: corev1.Windows},
			// EKS gives a pod a Windows address only for this selector.
			NodeSelector:  map[string]string{corev1.LabelOSStable: string(platform.Windows)},
			RestartPolicy: corev1.RestartPolicyNever, AutomountServiceAccountToken: new(false), TerminationGracePeriodSeconds: new(int64(1)),
			Tolerations:     []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
			SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true), WindowsOptions: &corev1.WindowsSecurityContextOptions{RunAsUserName: new("ContainerUser")}},
			Containers:      []corev1.Container{{Name: "verify", Image: image, Command: []string{"cmd.exe", "/c", "ver"}}},
		},
	}
}

// Nodes returns the names of those that are tried.
func (r *Report) Nodes() (names []string) {
	for _, t := range r.Items {
		names = append(names, t.Node)
	}
	return slices.Compact(names)
}

// Passes reports whether none disagreed, and each class started a pod. Refusals alone prove little, since they need no layer to be pulled.
func (r *Report) Passes() bool {
	if slices.ContainsFunc(r.Items, (*Trial).disagrees) {
		return false
	}
	if len(r.classesThatStartedNothing()) > 0 {
		return false
	}
	return slices.ContainsFunc(r.Items, func(t *Trial) bool { return t.Observed == Starts })
}

// classesThatStartedNothing returns those that had pods which should start, whatever kept them from it.
func (r *Report) classesThatStartedNothing() []string {
	tried := sets.New[string]()
	started := sets.New[string]()
	for _, t := range r.Items {
		if t.Observed == Starts {
			started.Insert(t.Class)
		} else if t.Predicted == Starts && !slices.Contains([]Cause{NotRun, NodeClosed}, t.Cause) {
			tried.Insert(t.Class)
		}
	}
	return sets.List(tried.Difference(started))
}
