package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

func (o *Object) isOpenShiftTemplate() bool {
	kind := o.GroupKind()
	return kind.Kind == "Template" && slices.Contains([]string{"", "template.openshift.io"}, kind.Group)
}

type parameter struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// appendTemplateObjects takes an OpenShift Template apart, with the default of each parameter that has one.
func appendTemplateObjects(objects []*Object, o *Object, depth int) ([]*Object, error) {
	template, err := Decode[struct {
		Objects    []json.RawMessage `json:"objects"`
		Parameters []parameter       `json:"parameters"`
	}](o)
	if err != nil {
		return nil, err
	}
	defaults := map[string]string{}
	for _, p := range template.Parameters {
		defaults[p.Name] = p.Value
	}
	for i, written := range template.Objects {
		expanded, err := expand(written, defaults, &o.document.file.expansion)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.Origin, err)
		}
		objects, err = appendObjects(objects, &Object{
			Origin: fmt.Sprintf("%s, object %d", o.Origin, i+1), JSON: expanded, unexpanded: written,
			document: o.document, pointer: o.pointer + "/objects/" + strconv.Itoa(i),
		}, depth+1)
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// expand puts text for ${NAME} within a string, and a value for a whole string that is ${{NAME}}.
func expand(object []byte, defaults map[string]string, left *aliasBudget) ([]byte, error) {
	uses := regexp.MustCompile(`"\$\{\{(\w+)\}\}"|\$\{(\w+)\}`)
	expanded := uses.ReplaceAllFunc(object, func(use []byte) []byte {
		names := uses.FindSubmatch(use)
		value := defaults[string(names[1])+string(names[2])]
		isWhole := names[1] != nil
		*left -= aliasBudget(len(value))
		if value == "" || *left < 0 {
			return use
		}
		quoted, _ := json.Marshal(value) // a string cannot fail
		switch {
		case !isWhole:
			return quoted[1 : len(quoted)-1]
		case json.Valid([]byte(value)):
			return []byte(value)
		default:
			return quoted
		}
	})
	if *left < 0 {
		return nil, errors.New("its parameters stand for more than the limit of 16 MiB; use fewer or smaller ones")
	}
	return expanded, nil
}

// dependsOnParameters reports whether a Template's parameter may change where the pods go.
func (w *Workload) dependsOnParameters() bool { return !w.namesRealImages() || w.selectsByParameter() }
