package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/internal/kube/podfields"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Found is what some objects hold, in order.
type Found struct {
	Workloads  []*Workload
	PassedOver []PassedOver
}

// PassedOver is an object that names images, or makes pods, with no whole template that winfit can read.
type PassedOver struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Source    Source `json:"source,omitzero"`

	// Object is the whole of it.
	Object *Object `json:"-"`
	labels labels.Set
}

// Why is the sentence about any object that is passed over.
func (PassedOver) Why() string {
	return "it may run images that are not checked, since they are in no whole pod template that winfit can read"
}

// Reference names an object.
type Reference struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// Finder finds workloads.
type Finder struct {
	// Namespace is that of objects which name none.
	Namespace string
	// Elsewhere, if set, returns the object that a Rollout refers to, or nil.
	Elsewhere func(Reference) *Object

	byName map[Reference]*Object
}

// Find returns the workloads among some objects.
func (f Finder) Find(objects []*Object) (*Found, error) {
	if slices.ContainsFunc(objects, func(o *Object) bool { return workload.Kind(o.Kind) == workload.Rollout }) {
		f.byName = map[Reference]*Object{}
		for _, o := range objects {
			f.byName[f.referenceTo(o)] = o
		}
	}
	found := &Found{Workloads: []*Workload{}, PassedOver: []PassedOver{}}
	for _, o := range objects {
		workloads, isWhole, err := f.workloadsOf(o)
		if err != nil {
			return nil, err
		}
		found.Workloads = append(found.Workloads, workloads...)
		if !isWhole {
			name := f.referenceTo(o)
			passedOver := PassedOver{Kind: o.Kind, Namespace: name.Namespace, Name: name.Name, Object: o, labels: o.looseHeader().Metadata.Labels}
			found.PassedOver = append(found.PassedOver, passedOver)
		}
	}
	return found, nil
}

// looseHeader is empty for an object whose metadata cannot be read.
func (o *Object) looseHeader() *header {
	head, _ := Decode[header](o)
	return cmp.Or(head, &header{})
}

func (o *Object) isStored() bool { return workload.Field(o.JSON, "metadata", "uid") != nil }

func (f Finder) referenceTo(o *Object) Reference {
	metadata := o.looseHeader().Metadata
	return Reference{o.GroupKind(), cmp.Or(metadata.Namespace, f.Namespace), cmp.Or(metadata.Name, metadata.GenerateName)}
}

func (f Finder) workloadsOf(o *Object) (_ []*Workload, isWhole bool, _ error) {
	kind, isKnown := workload.ResourceOf(o.GroupKind())
	if !isKnown {
		workloads, isWhole := f.byShape(o)
		return workloads, isWhole, nil
	}
	t := template{path: kind.Path(), json: workload.Field(o.JSON, kind.Path()...)}
	mayBePartial := !kind.IsBuiltIn() || o.unexpanded != nil
	borrowed := f.referredTemplate(o)
	if borrowed != nil {
		t.json = borrowed
	}
	if t.json == nil && mayBePartial {
		// It may have one in another place, as an AdvancedCronJob does for a BroadcastJob.
		workloads, isWhole := f.byShape(o)
		return workloads, isWhole && len(workloads) > 0, nil
	} else if t.json == nil {
		return nil, false, fmt.Errorf("%s: the %s has no %s; check its indentation, and use -k for a patch", o.Origin, o.Kind, kind.Template)
	}
	isFromTemplate := o.unexpanded != nil
	switch w, err := o.workload(t, f.Namespace); {
	case errors.Is(err, podfields.ErrTooLarge) && o.isStored():
		// One tenant's object must not keep the rest of a cluster from being judged.
		return nil, false, nil
	case err != nil && isFromTemplate:
		// A parameter may stand where a number belongs.
		return nil, false, nil
	case err != nil:
		return nil, false, err
	case isFromTemplate && w.dependsOnParameters():
		return nil, false, nil
	case mayBePartial && !podspec.NamesEveryImage(w.Pod):
		return nil, false, nil
	case len(w.Pod.Spec.Containers) == 0:
		return nil, false, fmt.Errorf("%s: the pod has no containers; check its indentation, and use -k for a patch", o.Origin)
	default:
		if borrowed != nil {
			w.readOnly = "its template is that of its workloadRef; pin that one"
		}
		return []*Workload{w}, true, nil
	}
}

// referredTemplate follows an Argo Rollout's workloadRef, and returns nil if it has none that can be found.
func (f Finder) referredTemplate(o *Object) []byte {
	if workload.Kind(o.Kind) != workload.Rollout {
		return nil
	}
	ref, err := decodeAs[struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Name       string `json:"name"`
	}](o.Origin, workload.Field(o.JSON, "spec", "workloadRef"))
	if err != nil || ref.Name == "" {
		return nil
	}
	name := Reference{schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind(), f.referenceTo(o).Namespace, ref.Name}
	referred := f.byName[name]
	if referred == nil && f.Elsewhere != nil {
		referred = f.Elsewhere(name)
	}
	if referred == nil {
		return nil
	}
	if ref.Kind == "PodTemplate" {
		return workload.Field(referred.JSON, "template")
	}
	return workload.Field(referred.JSON, "spec", "template")
}

// byShape never fails, since an object of a kind that nobody listed may hold anything.
func (f Finder) byShape(o *Object) (workloads []*Workload, isWhole bool) {
	found := shapesOf(o)
	for _, t := range found.templates {
		if w, err := o.workload(t, f.Namespace); err == nil && w.namesRealImages() {
			if len(found.templates) > 1 {
				w.Where = strings.Join(t.path, ".")
			}
			workloads = append(workloads, w)
		}
	}
	return workloads, len(workloads) == len(found.templates) && !found.namesOtherImages
}

// namesRealImages is false where one is missing, or is a placeholder such as $(params.image).
func (w *Workload) namesRealImages() bool {
	for container := range podspec.Containers(w.Pod) {
		if _, err := reference.ParseNormalizedNamed(container.Image); err != nil {
			return false
		}
	}
	return true
}

func (w *Workload) selectsByParameter() bool {
	spec := &w.Pod.Spec
	placement, _ := json.Marshal(corev1.PodSpec{ // it came from JSON
		NodeName:         spec.NodeName,
		NodeSelector:     spec.NodeSelector,
		Affinity:         spec.Affinity,
		Tolerations:      spec.Tolerations,
		RuntimeClassName: spec.RuntimeClassName,
		OS:               spec.OS,
	})
	return strings.Contains(string(placement)+w.Pod.Annotations[v1alpha1.ImageBuildAnnotation], "${")
}

// IsEmpty reports whether nothing was found, not even to pass over.
func (f *Found) IsEmpty() bool { return len(f.Workloads)+len(f.PassedOver) == 0 }

// Locate gives each its Source. That can take a second reading of a List.
func (f *Found) Locate() {
	for _, w := range f.Workloads {
		w.Source = w.Object.source()
	}
	for i, p := range f.PassedOver {
		f.PassedOver[i].Source = p.Object.source()
	}
}

// Where returns those whose object passes a test.
func (f *Found) Where(test func(name Reference, labels labels.Set) bool) *Found {
	return &Found{
		Workloads: slices.DeleteFunc(slices.Clone(f.Workloads), func(w *Workload) bool {
			return !test(Reference{w.Object.GroupKind(), w.Pod.Namespace, w.Name}, w.Metadata.Labels)
		}),
		PassedOver: slices.DeleteFunc(slices.Clone(f.PassedOver), func(p PassedOver) bool {
			return !test(Reference{p.Object.GroupKind(), p.Namespace, p.Name}, p.labels)
		}),
	}
}

// Add appends what another holds.
func (f *Found) Add(more *Found) {
	f.Workloads = append(f.Workloads, more.Workloads...)
	f.PassedOver = append(f.PassedOver, more.PassedOver...)
}
