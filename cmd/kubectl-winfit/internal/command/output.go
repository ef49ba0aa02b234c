package command

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/printers"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/text"
)

// format is the value of -o. The empty one is a table.
type format string

const (
	asJSON     format = "json"
	asYAML     format = "yaml"
	asWide     format = "wide"
	asCSV      format = "csv"
	asMarkdown format = "markdown"
	asHTML     format = "html"
	asSARIF    format = "sarif"
	asJUnit    format = "junit"
	asGitHub   format = "github"
	asJSONPath format = "jsonpath="
)

func (f format) isTable() bool    { return f == "" || f == asWide }
func (f format) isData() bool     { return slices.Contains([]format{asJSON, asYAML}, f) || f.isJSONPath() }
func (f format) isJSONPath() bool { return strings.HasPrefix(string(f), "jsonpath") }

func (f format) jsonPathPrinter() (printers.ResourcePrinter, error) {
	return genericclioptions.NewJSONPathPrintFlags("", true).ToPrinter(string(f))
}

// formatFlag takes the formats of one command.
type formatFlag struct {
	chosen format
	known  []format
}

func (f *formatFlag) String() string { return string(f.chosen) }
func (f *formatFlag) Type() string   { return "string" }

func (f *formatFlag) Set(value string) error {
	f.chosen = format(value)
	if f.chosen.isJSONPath() {
		_, err := f.chosen.jsonPathPrinter()
		return err
	}
	f.chosen = format(strings.ToLower(value))
	if f.chosen != "" && !slices.Contains(f.known, f.chosen) {
		return errors.New("use " + f.choices())
	}
	return nil
}

func (f *formatFlag) choices() string {
	names := text.Strings(f.known)
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// addFormat adds -o, with json, yaml, jsonpath, wide and any more.
func addFormat(command *cobra.Command, more ...format) *format {
	flag := &formatFlag{known: append([]format{asJSON, asYAML, asJSONPath, asWide}, more...)}
	command.Flags().VarP(flag, "output", "o", "Output format: "+flag.choices())
	complete(command, "output", cobra.FixedCompletions(text.Strings(flag.known), cobra.ShellCompDirectiveNoFileComp))
	return &flag.chosen
}

// encode writes a value in a format that isData.
func encode[T any](out *terminal.Writer, value T, f format) error {
	if !f.isJSONPath() {
		return terminal.Encode(out, value, f == asYAML)
	}
	var object unstructured.Unstructured
	var printed bytes.Buffer
	text, err := json.Marshal(value)
	printer, printerErr := f.jsonPathPrinter()
	if err = errors.Join(err, printerErr, kjson.Unmarshal(text, &object.Object)); err == nil {
		err = printer.PrintObj(&object, &printed)
	}
	out.Document(printed.Bytes())
	return err
}
