package manifest

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// template is a pod template within an object.
type template struct {
	path []string
	json []byte
	// isLoose is set for a pod's spec with no template of its own around it.
	isLoose    bool
	onEachNode bool
}

// shapes is what an object of a kind that nobody listed looks like.
type shapes struct {
	templates []template
	// namesOtherImages is set if some image or container is in none of them.
	namesOtherImages bool
}

// trail is the way to a value.
type trail struct {
	path                []string
	onEachNode, inPatch bool
}

func (t trail) then(key string) trail {
	word := strings.ToLower(key)
	t.path = append(t.path, key)
	if strings.Contains(word, "daemonset") || strings.Contains(word, "broadcastjob") {
		t.onEachNode = true
	}
	// What a policy engine matches or adds looks like a pod, and is none.
	if strings.HasPrefix(word, "patch") || strings.HasSuffix(word, "pattern") {
		t.inPatch = true
	}
	return t
}

func shapesOf(o *Object) (s shapes) {
	kind := o.GroupKind()
	holdsUsersKeys := kind.Group == "" && slices.Contains([]string{"ConfigMap", "Secret", "Service", "Node"}, kind.Kind)
	describesOthers := slices.Contains([]string{"apiextensions.k8s.io", "kustomize.config.k8s.io", v1alpha1.Group}, kind.Group)
	if holdsUsersKeys || describesOthers {
		return s
	}
	var fields map[string]any
	if kjson.Unmarshal(o.JSON, &fields) != nil {
		return s
	}
	delete(fields, "status")
	s.visit(fields, trail{})
	return s
}

func (s *shapes) visit(value any, at trail) {
	items, _ := value.([]any)
	for i, item := range items {
		s.visit(item, at.then(strconv.Itoa(i)))
	}
	fields, _ := value.(map[string]any)
	if kind, ok := fields["kind"].(string); ok && workload.Kind(kind).OnEachNode() {
		at.onEachNode = true
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		child := fields[key]
		next := at.then(key)
		switch {
		case key == "metadata":
		case hasContainers(child) && !next.inPatch && namesPodSpec(key):
			s.add(fields, next)
			s.visit(withoutContainers(child), next)
			// Containers right in an object's spec are often just sidecars, beside those of its operator.
			if len(at.path) == 0 {
				s.namesOtherImages = true
			}
		case hasContainers(child), namesImage(key, child):
			s.namesOtherImages = true
		default:
			s.visit(child, next)
		}
	}
}

// add takes the fields around a pod's spec, and the way to that spec.
func (s *shapes) add(around map[string]any, spec trail) {
	last := len(spec.path) - 1
	found := template{path: slices.Clone(spec.path[:last]), onEachNode: spec.onEachNode}
	pod := map[string]any{"metadata": around["metadata"], "spec": around[spec.path[last]]}
	found.isLoose = last == 0 || spec.path[last] != "spec"
	if found.isLoose {
		found.path = slices.Clone(spec.path)
		delete(pod, "metadata")
	}
	found.json, _ = json.Marshal(pod) // it came from JSON
	s.templates = append(s.templates, found)
}

func hasContainers(value any) bool {
	fields, _ := value.(map[string]any)
	containers, _ := fields["containers"].([]any)
	return len(containers) > 0
}

func withoutContainers(spec any) map[string]any {
	fields := maps.Clone(spec.(map[string]any))
	for _, key := range []string{"containers", "initContainers", "ephemeralContainers", "volumes", "nodeSelector"} {
		delete(fields, key)
	}
	return fields
}

func namesPodSpec(key string) bool {
	word := strings.ToLower(key)
	if word == "pod" {
		return true
	}
	return strings.HasSuffix(word, "spec") || strings.HasSuffix(word, "template")
}

// namesImage also knows the forms of a chart's values.
func namesImage(key string, value any) bool {
	word := strings.ToLower(key)
	if names, isList := value.([]any); isList {
		return word == "images" && len(names) > 0
	}
	if !strings.HasSuffix(word, "image") && word != "imagename" {
		return false
	}
	if name, isText := value.(string); isText {
		return name != ""
	}
	parts, _ := value.(map[string]any)
	return slices.ContainsFunc([]string{"repository", "name", "tag"}, func(part string) bool { return parts[part] != nil })
}
