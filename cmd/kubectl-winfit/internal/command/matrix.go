package command

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	nodev1 "k8s.io/api/node/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/policy/classstate"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/runtimeclasses"
)

func (c *invocation) matrixCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "matrix",
		Short: "Show the RuntimeClasses that exist or would, and which builds run where",
		Example: `  kubectl winfit matrix

  # Create the classes by hand, without the controller
  kubectl winfit matrix -o yaml | kubectl apply -f -`,
		Args: cobra.NoArgs,
	}
	output := addFormat(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		state, err := c.readState(command.Context())
		if err != nil {
			return err
		}
		snapshot, err := c.snapshot(command.Context(), state)
		if err != nil {
			return err
		}
		if output.isData() {
			return encode(c.out, appliable(snapshot), *output)
		}
		podsOf, err := countPods(command.Context(), state)
		if err != nil {
			return err
		}
		printClasses(c.out, snapshot, podsOf, *output == asWide)
		printGrid(c.out, &snapshot.Matrix)
		return nil
	}
	return command
}

type classList struct {
	metav1.TypeMeta
	Items []*nodev1.RuntimeClass `json:"items"`
}

// appliable leaves out the names that other classes have, which an apply would overwrite.
func appliable(snapshot *cluster.Snapshot) classList {
	list := classList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []*nodev1.RuntimeClass{}}
	for _, entry := range snapshot.Matrix.Entries {
		if !entry.StateOf(snapshot.Class(entry.Name)).Clashes() {
			list.Items = append(list.Items, entry.Object())
		}
	}
	return list
}

func countPods(ctx context.Context, state *cluster.State) (func(class string) string, error) {
	pods, err := state.AllPods(ctx)
	if apierrors.IsForbidden(err) {
		return func(string) string { return "?" }, nil
	} else if err != nil {
		return nil, err
	}
	counts := map[string]int{}
	for _, pod := range pods.Workloads {
		if pod.Stored != nil && podspec.IsFinished(pod.Stored) {
			continue
		}
		if name := pod.Pod.Spec.RuntimeClassName; name != nil {
			counts[*name]++
		}
	}
	return func(class string) string { return fmt.Sprint(counts[class]) }, nil
}

func printClasses(out *terminal.Writer, snapshot *cluster.Snapshot, podsOf func(string) string, wide bool) {
	header := []string{"CLASS", "HANDLER", "IMAGES", "NODES", "PODS", "STATE", "SELECTOR"}
	if !wide {
		header = header[:len(header)-1]
	}
	var rows []terminal.Row
	add := func(tone terminal.Tone, cells ...string) {
		rows = append(rows, terminal.Row{Tone: tone, Cells: cells[:len(header)]})
	}
	for _, entry := range snapshot.Matrix.Entries {
		var builds []string
		for _, build := range entry.ImageBuilds {
			builds = append(builds, build.String())
		}
		tone, state := describeState(entry.StateOf(snapshot.Class(entry.Name)))
		add(tone, entry.Name, entry.Handler, cmp.Or(strings.Join(builds, ","), "by affinity"), fmt.Sprint(entry.Nodes),
			podsOf(entry.Name), state, labels.Set(entry.NodeSelector).String())
	}
	for _, class := range snapshot.Classes {
		if classstate.IsOwn(class) && !snapshot.Matrix.Has(class.Name) {
			add(terminal.Warning, class.Name, class.Handler, "-", "0", podsOf(class.Name), "to be retired", "-")
		}
	}
	out.Table("", header, rows)
	if unlabelled := snapshot.Matrix.Unlabelled; len(unlabelled) > 0 {
		out.Linef("")
		out.Toned(terminal.Warning, "Windows nodes with no build label: "+terminal.Some(unlabelled, wide))
	}
}

func describeState(state classstate.State) (terminal.Tone, string) {
	switch state {
	case classstate.Missing:
		return terminal.Plain, "to be created"
	case classstate.Foreign:
		return terminal.Bad, "name taken by another class"
	case classstate.WouldLose:
		return terminal.Bad, "handed over, but unlike the policy's"
	case classstate.Terminating:
		return terminal.Bad, "deleted, and held by a finalizer"
	case classstate.Current:
		return terminal.Good, "exists"
	default:
		return terminal.Warning, "to be changed"
	}
}

func printGrid(out *terminal.Writer, matrix *runtimeclasses.Matrix) {
	var hosts []platform.Build
	images := []platform.Build{platform.Server2019, platform.Server2022, platform.Server2025}
	cells := map[[2]platform.Build][]string{}
	for _, entry := range matrix.Entries {
		how := "process"
		if entry.Isolation == v1alpha1.IsolationHyperV {
			how = "hyperv"
		}
		for _, image := range entry.ImageBuilds {
			hosts = append(hosts, entry.HostBuild)
			images = append(images, image)
			if at := [2]platform.Build{image, entry.HostBuild}; !slices.Contains(cells[at], how) {
				cells[at] = append(cells[at], how)
			}
		}
	}
	if len(hosts) == 0 {
		return
	}
	slices.Sort(hosts)
	slices.Sort(images)
	header := []string{"IMAGE \\ HOST"}
	hosts = slices.Compact(hosts)
	for _, host := range hosts {
		header = append(header, host.String())
	}
	var rows []terminal.Row
	for _, image := range slices.Compact(images) {
		row := terminal.Row{Tone: terminal.Plain, Cells: []string{image.String()}}
		for _, host := range hosts {
			row.Cells = append(row.Cells, terminal.Some(cells[[2]platform.Build{image, host}], true))
		}
		rows = append(rows, row)
	}
	out.Linef("")
	out.Table("", header, rows)
}
