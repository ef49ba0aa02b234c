//go:build compat

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

// TestCompatExamples runs a release's examples as a program of someone else's would use the checkout.
func TestCompatExamples(t *testing.T) {
	const module = "github.com/winfit/winfit"
	forEachRelease(t, func(t *testing.T, r release) {
		g, program := NewWithT(t), t.TempDir()
		examples := fixture.Must(filepath.Glob(filepath.Join(r.source, "*", "example_test.go")))
		if r.format == 1 {
			g.Expect(examples).To(BeEmpty())
			return
		}
		g.Expect(examples).NotTo(BeEmpty())
		for _, example := range examples {
			folder := filepath.Join(program, filepath.Base(filepath.Dir(example)))
			g.Expect(os.Mkdir(folder, 0o700)).To(Succeed())
			mustRun(root, "cp", example, folder)
		}
		mustRun(root, "cp", "go.mod", "go.sum", program)
		mustRun(program, "go", "mod", "edit", "-module=example.com/program", "-require="+module+"@v0.0.0", "-replace="+module+"="+fixture.Must(filepath.Abs(root)))
		stdout, stderr, err := process.Output(t.Context(), "go", "test", "-C", program, "-v", "-vet=off", "./...")
		g.Expect(err).NotTo(HaveOccurred(), stdout+stderr)
		g.Expect(strings.Count(stdout, "--- PASS: Example")).To(BeNumerically(">=", len(examples)))
	})
}

// flagsOf returns a command's flags and subcommands, and those of each subcommand.
func flagsOf(t *testing.T, program string, command ...string) (flags []string) {
	stdout, stderr, _ := process.Output(t.Context(), program, append(command, "--help")...)
	for _, match := range regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)( \w+)?`).FindAllStringSubmatch(stdout+stderr, -1) {
		takesValue := match[3] != ""
		flags = append(flags, fmt.Sprint(command, " ", match[2], " takes a value: ", takesValue))
		if match[1] != "" {
			flags = append(flags, fmt.Sprint(command, " ", match[1], " is ", match[2]))
		}
	}
	_, subcommands, _ := strings.Cut(stdout, "Available Commands:\n")
	subcommands, _, _ = strings.Cut(subcommands, "\n\n")
	for line := range strings.Lines(subcommands) {
		subcommand := append(slices.Clone(command), strings.Fields(line)[0])
		flags = append(append(flags, fmt.Sprint(subcommand)), flagsOf(t, program, subcommand...)...)
	}
	return flags
}

func TestCompatFlags(t *testing.T) {
	forEachRelease(t, func(t *testing.T, r release) {
		for _, program := range []string{"winfit", "kubectl-winfit"} {
			keepsAll(t, "flags of "+program, flagsOf(t, filepath.Join(r.bin, program)), flagsOf(t, filepath.Join(bin, program)))
		}
	})
}

// fieldsOf returns the path and the allowed constants of each field of a JSON schema.
func fieldsOf(path string, schema *apiextensionsv1.JSONSchemaProps) []string {
	fields := []string{path}
	for _, value := range schema.Enum {
		fields = append(fields, path+"="+string(value.Raw))
	}
	for name, property := range schema.Properties {
		fields = append(fields, fieldsOf(path+"."+name, &property)...)
	}
	if schema.Items != nil {
		fields = append(fields, fieldsOf(path+"[]", schema.Items.Schema)...)
	}
	return fields
}

func TestCompatChartValuesAndPolicyFields(t *testing.T) {
	values := func(chart string) []string {
		// The CRD's schema type holds one type for a field, and the chart's may have several.
		text := regexp.MustCompile(`"type": \[.*?\]`).ReplaceAllString(readFile(chart, "values.schema.json"), `"type": ""`)
		var schema apiextensionsv1.JSONSchemaProps
		return fieldsOf("", fixture.Must(&schema, json.Unmarshal([]byte(text), &schema)))
	}
	policyFields := func(chart string) (fields []string) {
		var crd apiextensionsv1.CustomResourceDefinition
		fixture.Must(&crd, yaml.Unmarshal([]byte(readFile(chart, "files", "winfit.io_runtimeclasspolicies.yaml")), &crd))
		for _, version := range crd.Spec.Versions {
			fields = append(fields, fieldsOf(version.Name, version.Schema.OpenAPIV3Schema)...)
		}
		return fields
	}
	forEachRelease(t, func(t *testing.T, r release) {
		keepsAll(t, "chart values", values(r.chart()), values(chart))
		keepsAll(t, "fields of the policy", policyFields(r.chart()), policyFields(chart))
	})
}
