package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// manyWorkloads is the most that are shown whole, problem or not.
const manyWorkloads = 5

// Style says how much to print.
type Style struct {
	// Wide lists every node, and All every workload.
	Wide, All bool
	// Diff shows the change to a pod as a diff.
	Diff bool
}

// Print writes a section for each item or, if there are many, for each problem. A summary follows several.
func (r *Report) Print(out *terminal.Writer, style Style) error {
	shown := r.Items
	if len(shown) > manyWorkloads && !style.All {
		shown = slices.DeleteFunc(slices.Clone(shown), func(item *Item) bool { return item.tone() == terminal.Good })
	}
	header := []string{"VERDICT", "NAMESPACE", "WORKLOAD", "CLASS", "NODES"}
	if len(shown) > 0 && shown[0].Source.File != "" {
		header = append(header, "FROM")
	}
	var summary []terminal.Row
	for i, item := range shown {
		if i > 0 {
			out.Linef("")
		}
		if err := item.print(out, style); err != nil {
			return err
		}
		class := cmp.Or(item.judged.Pod.Spec.RuntimeClassName, new("-"))
		nodes := verdict.NodeNames(item.judged.Where(verdict.Group.MayUse))
		summary = append(summary, terminal.Row{Tone: item.tone(), Cells: []string{
			string(item.Verdict), item.Namespace, item.String(), *class, terminal.Some(nodes, style.Wide), item.Source.String(),
		}[:len(header)]})
	}
	if len(summary) > 0 && len(r.Items) > 1 {
		out.Linef("")
		out.Table("", header, summary)
	}
	if hidden := len(r.Items) - len(shown); hidden > 0 {
		out.Linef("%d of %d workloads will start, with no warning; --show-all shows them", hidden, len(r.Items))
	}
	return nil
}

func (item *Item) title() string {
	title := fmt.Sprintf("%s %s/%s", item.Kind, item.Namespace, item.Name)
	if item.Template != "" {
		title += " (" + item.Template + ")"
	}
	return title
}

// heading is that of the decision's message. It is not the outcome, which would be a second word beside the verdict.
func (item *Item) heading() string {
	switch {
	case !item.Allowed:
		return "Denied"
	case item.Outcome == v1alpha1.Skipped:
		return "Skipped"
	default:
		return "Placement"
	}
}

func (item *Item) tone() terminal.Tone {
	switch {
	case !item.passes(false):
		return terminal.Bad
	case item.Verdict != verdict.Starts || len(item.Warnings) > 0:
		return terminal.Warning
	default:
		return terminal.Good
	}
}

func (item *Item) print(out *terminal.Writer, style Style) error {
	out.Toned(item.tone(), fmt.Sprintf("%s: %s", item.title(), item.Verdict))
	if item.Source.File != "" {
		out.Linef("  From: %s", item.Source)
	}
	if item.Stored != nil {
		item.printStored(out, style.Wide)
		out.Linef("")
		out.Linef("  A new pod like it: %s", item.next.Verdict)
	}
	item.printNext(out)
	item.printTables(out, style.Wide)
	if style.Diff {
		return item.printDiff(out)
	}
	item.printInjected(out)
	return nil
}

func (item *Item) printStored(out *terminal.Writer, wide bool) {
	for _, why := range item.Reasons {
		out.Toned(item.tone(), fmt.Sprintf("  %s: %s", why.Code, why.Message))
	}
	if item.storedWarning != "" {
		out.Toned(terminal.Warning, "  Warning: "+item.storedWarning)
	}
	if stored := item.Stored; stored.Outcome != "" {
		out.Linef("  When it was created: %s: %s", stored.Outcome, item.unlessSaid(stored.Message))
	} else {
		out.Linef("  When it was created: winfit skipped it, or never saw it")
	}
	switch {
	case item.PresentNode != nil:
		out.Linef("  Present node: %s", item.PresentNode.Name)
	case len(item.Stored.Nodes) == 0:
		out.Linef("  Not scheduled, and it may use no node")
	default:
		out.Linef("  Not scheduled; it may use: %s", terminal.Some(item.Stored.Nodes, wide))
	}
}

// unlessSaid spares the reader a sentence that stands above as a stored pod's reason.
func (item *Item) unlessSaid(sentence string) string {
	isSaid := slices.ContainsFunc(item.Reasons, func(why cluster.Reason) bool { return why.Message == sentence })
	if item.Stored != nil && isSaid {
		return "for the reason given above"
	}
	return sentence
}

func (item *Item) printNext(out *terminal.Writer) {
	next := item.next
	tone := terminal.Warning
	if next.Verdict.IsBad() && !next.Curable {
		tone = terminal.Bad
	}
	for _, why := range next.FurtherReasons() {
		out.Toned(tone, fmt.Sprintf("  %s: %s", why.Code(), message.Of(why)))
	}
	if next.Curable && item.Stored == nil {
		out.Toned(tone, "  Warning: time or an autoscaler may cure that, so only --strict fails on it")
	}
	out.Linef("  %s: %s", item.heading(), item.unlessSaid(item.Message))
	for _, warning := range message.Each(next.Warnings()) {
		if warning != item.Message {
			out.Toned(terminal.Warning, "  Warning: "+warning)
		}
	}
	out.Linef("  Rule: %s", describeRule(next.Decision.Settings))
	if item.Migration != nil {
		out.Linef("  Migration: %s: %s", item.Migration.Case, message.Of(next.Decision.Migration))
	}
	if item.Share != nil {
		out.Linef("  Share: %s", item.Share)
	}
}

func (item *Item) printTables(out *terminal.Writer, wide bool) {
	var images, groups []terminal.Row
	for _, image := range item.Images {
		platforms := cmp.Or(strings.Join(image.Platforms, ", "), "not looked up")
		if image.Error != "" {
			platforms = "unreadable"
		}
		images = append(images, terminal.Row{Tone: terminal.Plain, Cells: []string{image.Container, image.Image, platforms}})
	}
	for _, group := range item.NodeGroups {
		row := terminal.Row{Tone: terminal.Plain, Cells: []string{"no", cmp.Or(group.Pool, terminal.Some(group.Nodes, wide)), group.Platform, group.Reason}}
		switch {
		case group.fails:
			row.Tone = terminal.Bad
			row.Cells[0] = "fails"
		case group.Fits && group.Code.IsDoubt():
			row.Tone = terminal.Warning
			row.Cells[0] = "maybe"
		case group.Fits && group.Code != "":
			row.Tone = terminal.Warning
			row.Cells[0] = "later"
		case group.Fits:
			row.Tone = terminal.Good
			row.Cells[0] = "yes"
		}
		if group.HyperV {
			row.Cells[2] += " +hyperv"
		}
		groups = append(groups, row)
	}
	out.Linef("")
	out.Table("  ", []string{"CONTAINER", "IMAGE", "PLATFORMS"}, images)
	out.Linef("")
	out.Table("  ", []string{"FITS", "NODES", "PLATFORM", "WHY"}, groups)
}
