package manifest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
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
	// unexpanded is set for an object of an OpenShift Template. It is the JSON before the parameters were put in.
	unexpanded []byte
}

func appendObjects(objects []*Object, o *Object, depth int) ([]*Object, error) {
	if isNothing(o.JSON) {
		return objects, nil
	}
	var header struct {
		metav1.TypeMeta
		Items part `json:"items"`
	}
	header.TypeMeta = o.TypeMeta
	err := kjson.Unmarshal(o.JSON, &header)
	lacksType := header.Kind == "" || header.APIVersion == ""
	if err != nil || lacksType {
		return nil, fmt.Errorf("%s: this is not a Kubernetes object, which has an apiVersion and a kind", o.Origin)
	}
	o.TypeMeta = header.TypeMeta
	if meant := meantKind(o.GroupKind()); meant != o.Kind {
		return nil, fmt.Errorf("%s: Kubernetes has no kind %q; write %s", o.Origin, o.Kind, meant)
	}
	itemKind, isList := strings.CutSuffix(o.Kind, "List")
	var items []part
	// A kind of another project may end in List and hold no items.
	if !isList || json.Unmarshal(header.Items, &items) != nil {
		return appendOne(objects, o, depth)
	}
	if len(objects)+len(items) > maxObjects {
		return nil, fmt.Errorf("%s: %w", o.Origin, errTooManyObjects)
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

// appendOne is for an object that is no List.
func appendOne(objects []*Object, o *Object, depth int) ([]*Object, error) {
	if jsonValues(o.JSON) > maxObjectValues {
		return nil, fmt.Errorf("%s: %w", o.Origin, errTooManyValues)
	}
	if o.isOpenShiftTemplate() && depth < maxListNesting {
		return appendTemplateObjects(objects, o, depth)
	}
	return append(objects, o), nil
}

// part is json.RawMessage without the copy, which for a List's items would be the size of the file.
type part []byte

func (p *part) UnmarshalJSON(text []byte) error {
	*p = slices.Clip(text)
	return nil
}

// meantKind corrects the spelling of a kind that the plugin reads. Passed over
// as unknown, a "deployment" would get through a CI gate unchecked.
func meantKind(kind schema.GroupKind) string {
	var names []string
	if workload.IsBuiltInGroup(kind.Group) || slices.Contains([]string{nodev1.GroupName, v1alpha1.Group}, kind.Group) {
		names = []string{"List", "Node", "Namespace", "PersistentVolume", "PersistentVolumeClaim", "RuntimeClass", v1alpha1.PolicyKind}
	}
	for _, known := range workload.Known() {
		if known.IsInGroup(kind.Group) {
			names = append(names, string(known.Kind))
		}
	}
	word := strings.TrimFunc(norm.NFKC.String(kind.Kind), func(r rune) bool { return !unicode.IsLetter(r) })
	for _, known := range names {
		if strings.EqualFold(word, known) {
			return known
		}
	}
	return kind.Kind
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
		if m[3] == "string" && slices.Contains([]string{"number", "bool"}, m[1]) {
			err = fmt.Errorf("%w; put it in quotes", err)
		}
	}
	return nil, fmt.Errorf("%s: %w", origin, err)
}

// Objects returns those of all the files, in order.
func Objects(files []*File) []*Object {
	var objects []*Object
	for _, file := range files {
		objects = append(objects, file.Objects...)
	}
	return objects
}

// FromJSON returns the objects of one value that is in no file.
func FromJSON(origin string, value []byte) ([]*Object, error) {
	return appendObjects(nil, &Object{Origin: origin, JSON: value, document: &document{file: &File{expansion: maxAliasedBytes, isGenerated: true}}}, 0)
}
