// Command policydoc rewrites the field tables of docs/policy.md from the CRD,
// which controller-gen makes from the Go types.
package main

import (
	"fmt"
	"log"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const marker = "<!-- `make generate` writes the rest of this page from the Go types. -->\n"

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: policydoc CRD.yaml policy.md")
	}
	if err := rewrite(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func rewrite(crdPath, pagePath string) error {
	definition, err := os.ReadFile(crdPath)
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(definition, &crd); err != nil {
		return err
	}
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	introduction, _, found := strings.Cut(string(page), marker)
	if !found {
		return fmt.Errorf("%s lacks the line %s", pagePath, marker)
	}
	var out strings.Builder
	out.WriteString(introduction + marker)
	for _, part := range []string{"spec", "status"} {
		fmt.Fprintf(&out, "\n## Fields of `%s`\n\n| Field | Type | Default | Meaning |\n|---|---|---|---|\n", part)
		writeRows(&out, "", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part])
	}
	return os.WriteFile(pagePath, []byte(out.String()), 0o644)
}

func writeRows(out *strings.Builder, prefix string, parent apiextensionsv1.JSONSchemaProps) {
	// Kubernetes documents these itself.
	standard := []string{"tolerations", "taints", "assumedTaints", "conditions", "namespaceSelector", "podSelector"}
	// These have the fields of another row, which their own names. The manager keeps backoffs for itself.
	repeated := []string{"rules[].builds", "rules[].takeOver", "migration.takeOver", "hyperV.sizes[].overhead", "backoffs"}
	for _, name := range slices.Sorted(maps.Keys(parent.Properties)) {
		field, value := parent.Properties[name], ""
		if field.Default != nil && string(field.Default.Raw) != "{}" {
			value = "`" + string(field.Default.Raw) + "`"
		} else if slices.Contains(parent.Required, name) {
			value = "required"
		}
		meaning := strings.NewReplacer("\n", " ", "<", "&lt;", "*", `\*`).Replace(field.Description)
		fmt.Fprintf(out, "| `%s%s` | %s | %s | %s |\n", prefix, name, typeOf(field), value, meaning)
		switch {
		case slices.Contains(standard, name), slices.Contains(repeated, prefix+name):
		case field.Items != nil:
			writeRows(out, prefix+name+"[].", *field.Items.Schema)
		default:
			writeRows(out, prefix+name+".", field)
		}
	}
}

func typeOf(field apiextensionsv1.JSONSchemaProps) string {
	switch {
	case len(field.Enum) > 0:
		var values []string
		for _, value := range field.Enum {
			values = append(values, "`"+strings.Trim(string(value.Raw), `"`)+"`")
		}
		return strings.Join(values, ", ")
	case field.XIntOrString:
		return "string or integer"
	case field.MaxItems != nil:
		return fmt.Sprintf("list, at most %d", *field.MaxItems)
	case field.MaxProperties != nil:
		return fmt.Sprintf("map, at most %d", *field.MaxProperties)
	case field.Items != nil:
		return "list"
	default:
		return field.Type
	}
}
