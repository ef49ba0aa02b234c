package move

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/report"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/intent"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/policy/workload"
)

// Scope is the workloads that a run is about.
type Scope struct {
	// Chosen are those that the user asked for, and Neighbours all of their namespaces.
	Chosen, Neighbours []*cluster.Owner
	// DaemonSets are those of the whole cluster, as far as the user may see them.
	DaemonSets []*cluster.Owner
	// From keeps only those that depend on a build. Zero keeps all.
	From platform.Build
	// IsNamed is set if they were given by name.
	IsNamed bool

	Back, AllowDowntime bool
}

// Plan is what a run will do with each workload, in order of namespace and name.
type Plan struct {
	snapshot *cluster.Snapshot
	request  request
	steps    []*step
	// leftOut are the Jobs and bare pods that have yet to leave the old nodes.
	leftOut  []report.Item
	warnings []string
}

type step struct {
	item report.Item
	forecast
	// rule is the one of the policy that its pods match, or zero.
	rule   v1alpha1.Rule
	view   view
	action action
	why    why
}

// NewPlan puts each Windows workload in scope to the table.
func NewPlan(snapshot *cluster.Snapshot, scope Scope) (*Plan, error) {
	to := snapshot.Cluster.Config().Migration().To
	p := &Plan{
		snapshot: snapshot,
		request:  request{target: snapshot.Target(to), back: scope.Back, allowDowntime: scope.AllowDowntime, isNamed: scope.IsNamed},
	}
	target := report.Target{Build: to, From: scope.From}
	// The new nodes may have gone by the time that a fleet is moved back.
	if !snapshot.HasBuild(to) {
		target.Added = &nodespec.Description{}
	}
	found, err := report.Build(snapshot, scope.Chosen, target, "")
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(found.Items, func(a, b report.Item) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	lent := lentTemplates(scope.Neighbours)
	for _, item := range found.Items {
		if !report.IsLeftOut(item.Owner) {
			p.add(item, lent.Has(item.Ref))
		} else if item.State != report.Done && !item.Owner.Next.Kind.OnEachNode() {
			p.leftOut = append(p.leftOut, item)
		}
	}
	if scope.Back {
		return p, nil
	}
	p.warnOfRisks()
	return p, p.warnOfDaemonSets(scope.DaemonSets)
}

func (p *Plan) add(item report.Item, lendsTemplate bool) {
	owner := item.Owner
	to := p.request.target.Build
	marked := p.evaluate(owner, to.String())
	s := &step{item: item, view: view{workload: owner.Rollout(), pods: owner.AllPods()}}
	var earlierMark string
	if w := s.view.workload; w != nil {
		earlierMark = w.EarlierMark(to)
	}
	unmarked := p.evaluate(owner, earlierMark)
	s.forecast = forecast{
		state:          item.State,
		isHeldBack:     item.HeldBy != "",
		isMarked:       intent.MarkOf(owner.Next.Pod.Annotations) == to,
		markMovesIt:    marked.Decision.Migration.Case == reason.MarkedToMove,
		hasOldNode:     slices.ContainsFunc(unmarked.Where(verdict.Group.TakesItNow), func(g verdict.Group) bool { return g.Build != to }),
		exclusiveClaim: p.snapshot.ExclusiveClaim(owner.Next.Pod),
		lendsTemplate:  lendsTemplate,
	}
	for _, rule := range p.snapshot.Cluster.Config().Spec().Rules {
		if rule.Name == unmarked.Decision.Settings.Rule {
			s.rule = rule
		}
	}
	s.action, s.why = decide(p.request, s.forecast, s.view)
	p.steps = append(p.steps, s)
}

// evaluate judges a workload's next pods as they would be with a mark, or with none for "".
func (p *Plan) evaluate(owner *cluster.Owner, mark string) verdict.Result {
	next := owner.Next
	next.Pod = &corev1.Pod{ObjectMeta: next.Pod.ObjectMeta, Spec: next.Pod.Spec}
	next.Pod.Annotations = labels.Merge(next.Pod.Annotations, labels.Set{v1alpha1.MoveToAnnotation: mark})
	if mark == "" {
		delete(next.Pod.Annotations, v1alpha1.MoveToAnnotation)
	}
	return p.snapshot.Evaluator(owner.Namespace).Evaluate(next)
}

// lentTemplates returns the Deployments that an Argo Rollout takes its template from. A mark there would start a rollout that nobody watches.
func lentTemplates(owners []*cluster.Owner) sets.Set[cluster.Ref] {
	lent := sets.New[cluster.Ref]()
	for _, owner := range owners {
		var name string
		if workload.Kind(owner.Kind) == workload.Rollout && json.Unmarshal(workload.Field(owner.Top().Object.JSON, "spec", "workloadRef", "name"), &name) == nil {
			lent.Insert(cluster.Ref{Kind: string(workload.Deployment), Namespace: owner.Namespace, Name: name})
		}
	}
	return lent
}

func (p *Plan) warnOfRisks() {
	var unprobed, oneWay []string
	for _, s := range p.steps {
		if s.action != moveIt && s.action != resumeMove {
			continue
		}
		if !s.view.workload.HasReadinessProbe() {
			unprobed = append(unprobed, nameOf(s.item.Ref))
		}
		if !s.hasOldNode {
			oneWay = append(oneWay, nameOf(s.item.Ref))
		}
	}
	if len(unprobed) > 0 {
		p.warnf("a workload with no readiness probe may lose all its old pods before it fails: %s", text.List(unprobed))
	}
	if len(oneWay) > 0 {
		p.warnf("a workload with no old node to go back to cannot be put back: %s", text.List(oneWay))
	}
}

// warnOfDaemonSets names the agents that the moved pods would leave behind.
func (p *Plan) warnOfDaemonSets(owners []*cluster.Owner) error {
	to := p.request.target.Build
	isOld := func(g verdict.Group) bool { return g.Fits() && g.OS == platform.Windows && g.Build != to }
	onOldNodes := slices.DeleteFunc(slices.Clone(owners), func(owner *cluster.Owner) bool {
		return !slices.ContainsFunc(p.snapshot.Evaluate(owner).Groups, isOld)
	})
	found, err := report.Build(p.snapshot, onOldNodes, report.Target{Build: to}, "")
	if err != nil {
		return err
	}
	for _, item := range found.Items {
		switch {
		case slices.Contains(item.RunsOn, to.String()) && item.State != report.Failing && len(item.Rebuild) == 0:
		case item.State == report.Unknown:
			p.warnf("%s runs on the old nodes, and may not run on %s: %s", nameOf(item.Ref), to, item.ToDo())
		case slices.Contains([]report.State{report.NeedsRebuild, report.NeedsEdit, report.Failing}, item.State):
			p.warnf("%s runs on the old nodes, and not on %s: %s", nameOf(item.Ref), to, item.ToDo())
		}
	}
	return nil
}

func (p *Plan) warnf(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

func nameOf(ref cluster.Ref) string { return ref.Namespace + "/" + ref.String() }

// Writes reports whether the run would change anything.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.steps, func(s *step) bool { return s.action.writes() })
}

// Print lists what will be done, what will be skipped, and the warnings.
func (p *Plan) Print(out *terminal.Writer) {
	var rows []terminal.Row
	for _, s := range p.steps {
		tone := terminal.Plain
		if s.action == skip {
			tone = terminal.Warning
		}
		if s.action != nothing {
			rows = append(rows, terminal.Row{Tone: tone, Cells: []string{s.action.verb(), s.item.Namespace, s.item.String(), s.words(p.request)}})
		}
	}
	if len(rows) > 0 {
		direction := "to"
		if p.request.back {
			direction = "back from"
		}
		out.Linef("The plan for the move %s %s:", direction, message.Windows(p.request.target.Build))
		out.Table("", []string{"ACTION", "NAMESPACE", "WORKLOAD", "WHY"}, rows)
	}
	for _, warning := range p.warnings {
		out.Toned(terminal.Warning, "Warning: "+warning)
	}
}
