package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/report"
	"github.com/winfit/winfit/policy/nodespec"
)

func (c *invocation) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report [--to BUILD] [--from BUILD] [--group-by LABEL]",
		Short: "Say how far each Windows workload is from a build",
		Long: `List each Windows workload as Done, Moving, Ready, Failing, NeedsEdit, NeedsRebuild or Unknown for a move
to a build, with totals for each group. It works before any node of that build exists, and exits with 0 whatever it finds.`,
		Example: `  # Who must rebuild what
  kubectl winfit report --to 2025 --group-by team

  # A page to hand round
  kubectl winfit report --to 2025 --group-by team -o html > report.html`,
		Args: cobra.NoArgs,
	}
	output := addFormat(command, asCSV, asMarkdown, asHTML)
	all := addAllNamespaces(command, "Cover every namespace, as is the default without -n")
	to := addBuild(command, "to", "The Windows build to move to, such as 2025 (default: the policy's migration.to)")
	from := addFrom(command)
	groupBy := command.Flags().String("group-by", "", "Group by this label of the workload, else of its namespace (default: by namespace)")
	added := addNodeFlags(command)
	in := c.addInput(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		if *groupBy != "" {
			if err := checkLabelKey("--group-by", *groupBy); err != nil {
				return err
			}
		}
		description, err := added.parse()
		if err != nil {
			return err
		}
		target := report.Target{Build: *to, From: *from}
		if !added.isEmpty() {
			target.Added = &description
		}
		namespace, err := c.namespace(*all || *c.kube.Namespace == "")
		if err != nil {
			return err
		}
		found, err := c.report(command.Context(), in, namespace, target, *groupBy)
		if err != nil {
			return err
		}
		return c.printReport(found, *output, in.coverage(namespace))
	}
	return command
}

func checkLabelKey(flag, key string) error {
	if len(validation.IsQualifiedName(key)) == 0 {
		return nil
	}
	name, _, _ := strings.Cut(key, "=")
	if len(validation.IsQualifiedName(name)) > 0 {
		name = "team"
	}
	return fmt.Errorf("%s takes the key of a label, such as %s, and %q is none", flag, name, key)
}

func (c *invocation) report(ctx context.Context, in *input, namespace string, target report.Target, groupBy string) (*report.Report, error) {
	state, owners, err := c.owners(ctx, in, namespace)
	if err != nil {
		return nil, err
	}
	state.CheckAdmission(ctx)
	snapshot, err := c.snapshot(ctx, state)
	if err != nil {
		return nil, err
	}
	target.Build = cmp.Or(target.Build, snapshot.Cluster.Config().Migration().To)
	if target.Build == 0 {
		return nil, errors.New("the policy has no migration, so say which build to move to, as in --to 2025")
	}
	if target.Added == nil && !snapshot.HasBuild(target.Build) {
		target.Added = &nodespec.Description{}
		c.err.Linef("Note: no node or pool has the build %s, so its nodes are taken to be like the present ones, "+
			"less the labels that name a pool or a release; --in-place, --label and --taint describe them further", target.Build)
	}
	c.lookUp(ctx, snapshot, snapshot.ImagesOf(owners))
	found, err := report.Build(snapshot, owners, target, groupBy)
	if err != nil {
		return nil, err
	}
	found.NoteSupport(snapshot, target.Build, c.clock.Now())
	return found, nil
}

func (c *invocation) printReport(found *report.Report, output format, coverage string) (err error) {
	if output.isData() {
		return encode(c.out, found, output)
	}
	var document []byte
	switch output {
	case asCSV:
		document, err = found.CSV()
	case asMarkdown:
		document = found.Markdown()
	case asHTML:
		document, err = found.HTML(c.clock.Now())
	default:
		found.Print(c.out)
		c.out.Linef("%s", coverage)
	}
	c.out.Document(document)
	return err
}
