package injection

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/winfit/winfit/policy/podspec"
)

// Patch returns the operations that turn a pod into a decision's pod. It looks
// only at the fields that winfit writes. A diff of the whole pod would delete
// every field that is newer than winfit's types.
func Patch(before, after *corev1.Pod) []jsonpatch.Operation {
	var p patch
	was := &before.Spec
	is := &after.Spec
	p.stringMap("/metadata/annotations", before.Annotations, after.Annotations)
	p.stringMap("/spec/nodeSelector", was.NodeSelector, is.NodeSelector)
	field(&p, "/spec/runtimeClassName", was.RuntimeClassName, is.RuntimeClassName)
	field(&p, "/spec/os", was.OS, is.OS)
	switch {
	case len(is.Overhead) == 0 && len(was.Overhead) > 0:
		p.remove("/spec/overhead")
	case len(is.Overhead) > 0 && !equality.Semantic.DeepEqual(was.Overhead, is.Overhead):
		add(&p, "/spec/overhead", is.Overhead)
	}
	list(&p, "/spec/tolerations", was.Tolerations, is.Tolerations, sameToleration)
	p.affinity(was.Affinity, is.Affinity)
	p.images("/spec/initContainers/", was.InitContainers, is.InitContainers)
	p.images("/spec/containers/", was.Containers, is.Containers)
	return p
}

type patch []jsonpatch.Operation

// add also replaces, if the path names a member of an object.
func add[T any](p *patch, path string, value T) {
	*p = append(*p, jsonpatch.NewOperation("add", path, value))
}

func (p *patch) remove(path string) { *p = append(*p, jsonpatch.NewOperation("remove", path, nil)) }

func field[T comparable](p *patch, path string, was, is *T) {
	if present(p, path, was, is) && *was != *is {
		add(p, path, is)
	}
}

// present patches a field that comes or goes, and reports whether it is on both sides.
func present[T any](p *patch, path string, was, is *T) bool {
	switch {
	case was == nil && is != nil:
		add(p, path, is)
	case was != nil && is == nil:
		p.remove(path)
	}
	return was != nil && is != nil
}

func (p *patch) stringMap(path string, was, is map[string]string) {
	switch {
	case maps.Equal(was, is):
	case len(was) == 0:
		add(p, path, is)
	case len(is) == 0:
		p.remove(path)
	default:
		for _, key := range slices.Sorted(maps.Keys(was)) {
			if _, kept := is[key]; !kept {
				p.remove(member(path, key))
			}
		}
		for _, key := range slices.Sorted(maps.Keys(is)) {
			if old, had := was[key]; !had || old != is[key] {
				add(p, member(path, key), is[key])
			}
		}
	}
}

// member escapes a key as RFC 6901 asks.
func member(path, key string) string {
	return path + "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
}

// list removes and appends items, and leaves the rest where they are. Order
// means nothing in these lists, so an item that was undone and redone stays put.
func list[T any](p *patch, path string, was, is []T, same func(a, b T) bool) {
	switch {
	case len(was) == 0 && len(is) > 0:
		add(p, path, is)
		return
	case len(is) == 0 && len(was) > 0:
		p.remove(path)
		return
	}
	var gone []int
	for i, item := range was {
		if len(is) > 0 && same(item, is[0]) {
			is = is[1:]
		} else {
			gone = append(gone, i)
		}
	}
	added := slices.Clone(is)
	for _, i := range slices.Backward(gone) {
		if again := slices.IndexFunc(added, func(item T) bool { return same(item, was[i]) }); again >= 0 {
			added = slices.Delete(added, again, again+1)
		} else {
			p.remove(path + "/" + strconv.Itoa(i))
		}
	}
	for _, item := range added {
		add(p, path+"/-", item)
	}
}

func sameToleration(a, b corev1.Toleration) bool {
	return a.MatchToleration(&b) && ptr.Equal(a.TolerationSeconds, b.TolerationSeconds)
}

func (p *patch) affinity(was, is *corev1.Affinity) {
	const required = "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution"
	if was == is {
		return
	}
	if !present(p, "/spec/affinity", was, is) {
		return
	}
	if !present(p, "/spec/affinity/nodeAffinity", was.NodeAffinity, is.NodeAffinity) {
		return
	}
	list(p, "/spec/affinity/nodeAffinity/preferredDuringSchedulingIgnoredDuringExecution",
		was.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution,
		is.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution,
		podspec.SamePreference)
	old := was.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	current := is.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
	if !present(p, required, old, current) {
		return
	}
	if len(old.NodeSelectorTerms) != len(current.NodeSelectorTerms) {
		add(p, required+"/nodeSelectorTerms", current.NodeSelectorTerms)
		return
	}
	for i, term := range old.NodeSelectorTerms {
		path := required + "/nodeSelectorTerms/" + strconv.Itoa(i)
		list(p, path+"/matchExpressions", term.MatchExpressions, current.NodeSelectorTerms[i].MatchExpressions, podspec.SameRequirement)
		list(p, path+"/matchFields", term.MatchFields, current.NodeSelectorTerms[i].MatchFields, podspec.SameRequirement)
	}
}

func (p *patch) images(path string, was, is []corev1.Container) {
	for i := range min(len(was), len(is)) {
		if was[i].Image != is[i].Image {
			add(p, path+strconv.Itoa(i)+"/image", is[i].Image)
		}
	}
}
