package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/winfit/winfit/internal/slim"
	"github.com/winfit/winfit/internal/workload"
)

const maxListNesting = 4

// Object is one Kubernetes object. Only its kind has been read, so that one of
// a kind that winfit has no use for can hold anything.
type Object struct {
	metav1.TypeMeta
	// Origin names the object's place, for messages.
	Origin string
	JSON   []byte

	document *document
	// pointer is the object's JSON pointer within its document.
	pointer string
}

func appendObjects(objects []*Object, o *Object, depth int) ([]*Object, error) {
	if text := string(o.JSON); text == "null" || text == "{}" {
		return objects, nil
	}
	var header struct {
		metav1.TypeMeta
		Items json.RawMessage `json:"items"`
	}
	header.TypeMeta = o.TypeMeta
	if kjson.Unmarshal(o.JSON, &header) != nil || header.Kind == "" || header.APIVersion == "" {
		return nil, fmt.Errorf("%s: this is not a Kubernetes object, which has an apiVersion and a kind", o.Origin)
	}
	o.TypeMeta = header.TypeMeta
	itemKind, isList := strings.CutSuffix(o.Kind, "List")
	var items []json.RawMessage
	// A kind of another project may end in List and hold no items.
	if isList = isList && json.Unmarshal(header.Items, &items) == nil; !isList {
		return append(objects, o), nil
	}
	if depth == maxListNesting {
		return nil, fmt.Errorf("%s: Lists are nested more than %d deep", o.Origin, maxListNesting)
	}
	for i, item := range items {
		var err error
		// The items of the API server's own lists do not repeat their kind.
		objects, err = appendObjects(objects, &Object{
			TypeMeta: metav1.TypeMeta{APIVersion: o.APIVersion, Kind: itemKind},
			Origin:   fmt.Sprintf("%s, item %d", o.Origin, i+1), JSON: item,
			document: o.document, pointer: o.pointer + "/items/" + strconv.Itoa(i),
		}, depth+1)
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// GroupKind returns the object's kind, whatever its version.
func (o *Object) GroupKind() schema.GroupKind { return o.GroupVersionKind().GroupKind() }

// Decode reads an object into a type.
func Decode[T any](o *Object) (*T, error) { return decodeAs[T](o.Origin, o.JSON) }

func decodeAs[T any](origin string, text []byte) (*T, error) {
	value := new(T)
	err := kjson.Unmarshal(text, value)
	if err == nil {
		return value, nil
	}
	// The decoder's words are about Go. The user's problem is about a field.
	if m := regexp.MustCompile(`cannot unmarshal (\w+).* field \w*\.(\S+) of type (\S+)`).FindStringSubmatch(err.Error()); m != nil {
		err = fmt.Errorf("%s has a value of the wrong type (%s)", m[2], m[1])
		if m[3] == "string" && (m[1] == "number" || m[1] == "bool") {
			err = fmt.Errorf("%w; put it in quotes", err)
		}
	}
	return nil, fmt.Errorf("%s: %w", origin, err)
}

// Workload is an object that is or makes pods.
type Workload struct {
	workload.Workload
	Object   *Object
	Metadata slim.Metadata
	// Template is the JSON of the pod or its template.
	Template []byte
	// Stored is set for a Pod that came from a cluster. The embedded workload is
	// then the same pod as if it were created again.
	Stored *corev1.Pod

	path []string
}

// Workload returns nil for an object of another kind. namespace is used if the object names none.
func (o *Object) Workload(namespace string) (*Workload, error) {
	path, ok := workload.TemplatePath(o.GroupKind())
	if !ok {
		return nil, nil
	}
	header, err := Decode[struct {
		Metadata slim.Metadata `json:"metadata"`
		Status   struct {
			Phase corev1.PodPhase `json:"phase"`
		} `json:"status"`
	}](o)
	if err != nil {
		return nil, err
	}
	w := &Workload{Object: o, Metadata: header.Metadata, Template: o.JSON, path: path}
	for _, field := range path {
		var fields map[string]json.RawMessage
		if json.Unmarshal(w.Template, &fields) != nil || fields[field] == nil {
			return nil, fmt.Errorf("%s: the %s has no %s; check its indentation, and use -k for a patch", o.Origin, o.Kind, strings.Join(path, "."))
		}
		w.Template = fields[field]
	}
	template, err := decodeAs[slim.Pod](o.Origin, w.Template)
	if err != nil {
		return nil, err
	}
	pod := template.Core()
	if len(pod.Spec.Containers) == 0 {
		return nil, fmt.Errorf("%s: the pod has no containers; check its indentation, and use -k for a patch", o.Origin)
	}
	namespace = cmp.Or(w.Metadata.Namespace, namespace)
	if len(path) == 0 && header.Status.Phase != "" {
		if w.Stored, err = Decode[corev1.Pod](o); err != nil {
			return nil, err
		}
		slim.Trim(w.Stored)
		w.Stored.Namespace, pod = namespace, workload.Unscheduled(pod)
	}
	w.Workload = workload.New(workload.Kind(o.Kind), namespace, cmp.Or(w.Metadata.Name, w.Metadata.GenerateName), pod)
	return w, nil
}

// Workloads returns those among some objects, in order.
func Workloads(objects []*Object, namespace string) ([]*Workload, error) {
	var workloads []*Workload
	for _, object := range objects {
		w, err := object.Workload(namespace)
		if err != nil {
			return nil, err
		}
		if w != nil {
			workloads = append(workloads, w)
		}
	}
	return workloads, nil
}

// Objects returns those of all the files, in order.
func Objects(files []*File) []*Object {
	var objects []*Object
	for _, file := range files {
		objects = append(objects, file.Objects...)
	}
	return objects
}
