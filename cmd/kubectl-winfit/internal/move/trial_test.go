package move

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
)

func TestATrial(t *testing.T) {
	const (
		timeout  = 30
		soak     = 2
		evicted  = `status: {conditions: [{type: DisruptionTarget, status: "True"}]}`
		deleted  = `metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}`
		rejected = "status: {phase: Failed, reason: NodeAffinity}"
		flapped  = `status: {conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`
	)
	restarts := func(count int) string {
		return fmt.Sprintf("status: {containerStatuses: [{name: a, restartCount: %d}]}", count)
	}
	ready := pods{podOf("a", onNew)}
	starting := pods{podOf("a", onNew, notReady)}
	// moment is what there is to see after some minutes.
	type moment struct {
		minute  int
		pods    pods
		changes list
	}
	for name, c := range map[string]struct {
		moments []moment
		ending  ending
		cause   rollout.Cause
	}{
		"passes after the soak":         {moments: []moment{{0, starting, nil}, {29, ready, nil}, {30, ready, nil}, {31, ready, nil}}, ending: passed},
		"gives up on a hang":            {moments: []moment{{0, starting, nil}, {timeout, starting, nil}}, ending: failed, cause: rollout.NotReady},
		"waits while pods become Ready": {moments: []moment{{20, append(pods{podOf("b", onNew)}, starting...), nil}, {49, starting, nil}}, cause: rollout.NotReady},
		"lets one restart by":           {moments: []moment{{0, pods{podOf("a", onNew, restarts(1))}, nil}, {soak, pods{podOf("a", onNew, restarts(1))}, nil}}, ending: passed},
		"ends at the second":            {moments: []moment{{0, pods{podOf("a", onNew, notReady, restarts(2))}, nil}}, ending: failed, cause: rollout.Restarted},
		"a restart in the soak":         {moments: []moment{{0, ready, nil}, {1, pods{podOf("a", onNew, restarts(1))}, nil}}, ending: failed, cause: rollout.Restarted},
		"a lapse in the soak":           {moments: []moment{{0, ready, nil}, {1, starting, nil}}, ending: failed, cause: rollout.Lapsed},
		"a lapse between two looks":     {moments: []moment{{0, ready, nil}, {1, pods{podOf("a", onNew, flapped)}, nil}}, ending: failed, cause: rollout.Lapsed},
		"an eviction in the soak": {ending: passed, moments: []moment{
			{0, ready, nil}, {1, pods{podOf("a", onNew, evicted)}, nil}, {5, pods{podOf("a", onNew, notReady, deleted), podOf("b", onNew, notReady)}, nil}, {9, pods{podOf("b", onNew)}, nil},
		}},
		"a pod that winfit never saw": {moments: []moment{{0, pods{podOf("a", `metadata: {annotations: {winfit.io/move-to: "2025"}}`)}, nil}}, ending: failed, cause: rollout.Unseen},
		"a pod on an old node":        {moments: []moment{{0, pods{podOf("a", onNew, onOld)}, nil}}, ending: failed, cause: rollout.Misplaced},
		"pod after rejected pod": {
			moments: []moment{{0, pods{podOf("a", onNew, rejected), podOf("b", onNew, rejected), podOf("c", onNew, rejected)}, nil}}, ending: failed, cause: rollout.NotRunning,
		},
		"no pod is made":          {moments: []moment{{timeout, pods{podOf("a", onOld)}, nil}}, ending: failed, cause: rollout.NotCreated},
		"a controller that lags":  {moments: []moment{{0, ready, list{"metadata: {generation: 2}"}}, {soak, ready, list{"metadata: {generation: 2}"}}}},
		"a deploy in the middle":  {moments: []moment{{0, ready, list{newTemplate}}}, ending: overtaken},
		"a mark that has gone":    {moments: []moment{{0, ready, list{"spec: {template: {metadata: null}}"}}}, ending: overtaken},
		"another run that passed": {moments: []moment{{0, ready, list{"Done"}}}, ending: overtaken},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			start := time.Unix(0, 0)
			trial := newTrial(to2025(), view{workload: workloadOf("InProgress")}, timeout*time.Minute, soak*time.Minute, start)
			var found finding
			for _, m := range c.moments {
				g.Expect(found.ending).To(Equal(notYet), "before minute %d", m.minute)
				w := workloadOf(append(list{"InProgress"}, m.changes...)...)
				found = trial.look(view{w, m.pods}, start.Add(time.Duration(m.minute)*time.Minute))
			}
			g.Expect(found.ending).To(Equal(c.ending))
			g.Expect(found.evidence.Cause).To(Equal(c.cause), found.evidence.String())
		})
	}
}

func TestAResumedTrialForgivesOldRestarts(t *testing.T) {
	first := view{workloadOf("InProgress"), pods{podOf("a", onNew, "status: {containerStatuses: [{name: a, restartCount: 2}]}")}}
	now := time.Unix(0, 0)
	NewWithT(t).Expect(newTrial(to2025(), first, time.Minute, 0, now).look(first, now).ending).To(Equal(passed))
}
