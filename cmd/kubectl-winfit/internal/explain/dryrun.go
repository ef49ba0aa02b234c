package explain

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"gomodules.xyz/jsonpatch/v2"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// AskAPIServer sends each new pod as a dry run, and fails those that a house rule or another webhook refuses.
// It returns a note for each namespace in which it could not ask.
func (r *Report) AskAPIServer(ctx context.Context, api *cluster.API) (notes []string) {
	refusals := make([]*cluster.Refusal, len(r.Items))
	var group errgroup.Group
	group.SetLimit(8)
	for i, item := range r.Items {
		// A stored pod has had its answer, and one that winfit's own policies deny needs none.
		if item.Stored == nil && !item.isDenied() {
			group.Go(func() error {
				refusals[i] = item.ask(ctx, api)
				return nil
			})
		}
	}
	_ = group.Wait() // a failure is a refusal too
	noted := sets.New[string]()
	for i, item := range r.Items {
		if refusals[i] != nil && !noted.Has(item.Namespace) {
			noted.Insert(item.Namespace)
			notes = append(notes, message.Line(fmt.Sprintf("the API server could not be asked whether it admits the pods of %s: %s",
				item.title(), refusals[i].Words)))
		}
	}
	return notes
}

func (item *Item) isDenied() bool {
	return slices.ContainsFunc(item.Reasons, func(why cluster.Reason) bool { return why.Code == reason.CodeDenied })
}

// ask returns a refusal that says nothing of the pod, or nil.
func (item *Item) ask(ctx context.Context, api *cluster.API) *cluster.Refusal {
	send := func(changes []jsonpatch.Operation, labels map[string]string) *cluster.Refusal {
		pod, err := item.subject.AsCreated(changes, labels)
		if err != nil {
			return &cluster.Refusal{Words: err.Error()}
		}
		_, refusal := api.DryRun(ctx, item.Namespace, pod)
		return refusal
	}
	refusal := send(injection.Patch(item.subject.Pod, item.next.Pod), nil)
	if refusal == nil || !refusal.ByRule {
		return refusal
	}
	why := reason.RefusedByCluster{Words: refusal.Words}
	// Only that label keeps winfit from the pod, and a rule may refuse the label itself.
	switch asWritten := send(nil, map[string]string{v1alpha1.SkipLabel: "true"}); {
	case asWritten == nil, !asWritten.ByRule:
		why.PassesAsWritten = true
	case asWritten.Words != refusal.Words:
		why.OtherWords = asWritten.Words
	}
	item.overrule(verdict.WontStart, why)
	return nil
}
