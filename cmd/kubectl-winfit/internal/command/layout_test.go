package command_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	. "github.com/onsi/gomega"
	yamlnode "go.yaml.in/yaml/v3"
	"gomodules.xyz/jsonpatch/v2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml/kyaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/unpin"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/test/support/draw"
	"github.com/winfit/winfit/test/support/fixture"
)

// drawLayout writes an object in one of the ways that people and tools do. onLines is false if some entries share a line.
func drawLayout(t *rapid.T, object []byte) (text string, onLines bool) {
	var out bytes.Buffer
	switch style := draw.OneOf(t, "style", "block", "block", "mixed", "KYAML", "JSON", "one line"); style {
	case "KYAML":
		onLines = fixture.Must(true, (&kyaml.Encoder{}).FromYAML(bytes.NewReader(object), &out))
	case "JSON":
		onLines = fixture.Must(true, json.Indent(&out, object, "", draw.OneOf(t, "step", "  ", "    ", "\t")))
	case "one line":
		out.Write(object)
	default:
		var root yamlnode.Node
		onLines = fixture.Must(style == "block", yamlnode.Unmarshal(object, &root))
		restyle(t, root.Content[0], style == "mixed")
		encoder := yamlnode.NewEncoder(&out)
		if encoder.SetIndent(draw.OneOf(t, "indent", 2, 3, 4)); rapid.Bool().Draw(t, "flush dashes") {
			encoder.CompactSeqIndent()
		}
		fixture.Must(text, encoder.Encode(&root))
	}
	for line := range strings.Lines(out.String()) {
		if text += line; strings.HasSuffix(line, "\n") && !json.Valid(out.Bytes()) {
			text += draw.OneOf(t, "between", "", "", "", "", "", "\n", "# größe: [\n", "      # it's }\n", "  \n")
		}
	}
	if rapid.Bool().Draw(t, "no last line end") {
		text = strings.TrimSuffix(text, "\n")
	}
	return strings.ReplaceAll(text, "\n", draw.OneOf(t, "line end", "\n", "\r\n")), onLines
}

func restyle(t *rapid.T, node *yamlnode.Node, someFlow bool) {
	if node.Kind == yamlnode.ScalarNode {
		if node.Tag == "!!str" && node.Value != "yes" {
			node.Style = draw.OneOf(t, "quotes", 0, 0, yamlnode.SingleQuotedStyle, yamlnode.DoubleQuotedStyle)
		}
		return
	}
	if !someFlow || rapid.IntRange(0, 4).Draw(t, "flow") < 4 {
		node.Style = 0
	}
	for _, child := range node.Content {
		restyle(t, child, someFlow)
	}
}

func linesLost(before, after string) (lost []string) {
	for _, edit := range udiff.Lines(before+"\n", after+"\n") {
		if edit.End > edit.Start {
			lost = append(lost, (before + "\n")[edit.Start:edit.End])
		}
	}
	return lost
}

func TestPinAndUnpinKeepTheLinesOfAnyLayout(t *testing.T) {
	onlyAdded := 0
	rapid.Check(t, func(t *rapid.T) {
		g, nodes := NewWithT(t), draw.Nodes(t)
		pod, cluster := draw.Pod(t, nodes), fixture.Cluster(draw.Policy(t), nodes...)
		written, onLines := drawLayout(t, fixture.Must(json.Marshal(appsv1.Deployment{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Name: "w"},
			Spec: appsv1.DeploymentSpec{Template: corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}},
		})))
		// edit checks the object that results, and reports whether the change removed or replaced nothing.
		edit := func(text string, change func(*manifest.Workload) *corev1.Pod) (edited string, onlyAdds bool) {
			file, edits := fixture.Must(manifest.Parse("drawn", text)), manifest.Edits{}
			w := fixture.Must(manifest.Finder{Namespace: "team"}.Find(file.Objects)).Workloads[0]
			operations := injection.Patch(w.Pod, change(w))
			g.Expect(edits.Add(w, operations)).To(Succeed())
			stream, err := edits.Apply([]*manifest.File{file})
			g.Expect(err).NotTo(HaveOccurred(), text)
			again := fixture.Must(manifest.Finder{}.Find(fixture.Must(manifest.Parse("edited", stream.Text)).Objects)).Workloads[0]
			g.Expect(again.Template).To(MatchJSON(fixture.Must(manifest.Patched(w.Template, operations))))
			return stream.Text, !slices.ContainsFunc(operations, func(o jsonpatch.Operation) bool { return o.Operation != "add" || strings.HasSuffix(o.Path, "/image") })
		}
		pin := func(w *manifest.Workload) *corev1.Pod {
			evaluator := verdict.Evaluator{Cluster: cluster, Namespace: &corev1.Namespace{}}
			evaluator.Answers = fixture.Answers(evaluator.Lookups(w.Pod))
			return evaluator.Pin(w.Workload).Pod
		}
		pinned, onlyAdds := edit(written, pin)
		if onLines && onlyAdds && pinned != written {
			onlyAdded++
			g.Expect(linesLost(written, pinned)).To(BeEmpty(), pinned)
		}
		twice, _ := edit(pinned, pin)
		g.Expect(twice).To(Equal(pinned))
		edit(pinned, func(w *manifest.Workload) *corev1.Pod {
			pod, _ := unpin.Unpin(cluster, w.Pod, []string{"zone"})
			return pod
		})
	})
	NewWithT(t).Expect(onlyAdded).To(BeNumerically(">", 100))
}
