package move

import (
	"encoding/json"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/report"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/test/support/fixture"
)

const (
	byHand      = `spec: {template: {metadata: {annotations: {winfit.io/move-to: "2025"}}}}`
	statefulSet = "kind: StatefulSet"
	recreate    = "spec: {strategy: {type: Recreate}}"
	newTemplate = "spec: {template: {spec: {containers: [{name: a, image: 'shop:2'}]}}}"
	restarted   = "spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}"
	fluxOwns    = `metadata: {managedFields: [{manager: kustomize-controller, operation: Apply,
	  fieldsV1: {"f:spec": {"f:template": {"f:metadata": {"f:annotations": {"f:winfit.io/move-to": {}}}}}}}]}`
	cronJob = "{kind: CronJob, spec: {template: null, jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: 'shop:1'}]}}}}}}"

	onOld    = "spec: {nodeName: old}"
	onNew    = `{metadata: {annotations: {winfit.io/move-to: "2025", winfit.io/outcome: Placed}}, spec: {nodeName: new}}`
	notReady = `status: {conditions: [{type: Ready, status: "False"}]}`
)

func to2025() rollout.Target {
	builds := map[string]platform.Build{"old": platform.Server2022, "new": platform.Server2025}
	return rollout.Target{Build: platform.Server2025, BuildOf: func(node string) platform.Build { return builds[node] }}
}

// workloadOf returns a Deployment of one replica after some changes. Each is a merge patch in YAML, or a stage that move writes.
func workloadOf(changes ...string) *rollout.Workload {
	object := fixture.Must(yaml.YAMLToJSON([]byte(`{kind: Deployment, metadata: {name: shop}, status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1},
	  spec: {replicas: 1, template: {spec: {containers: [{name: a, image: "shop:1"}]}}}}`)))
	for _, change := range changes {
		patch := fixture.Must(yaml.YAMLToJSON([]byte(change)))
		var stage rollout.Stage
		if json.Unmarshal(patch, &stage) == nil {
			patch = fixture.Must(fixture.Must(rollout.Read(object)).Patch(platform.Server2025, stage, "it crashed"))
		}
		object = fixture.Must(jsonpatch.MergePatch(object, patch))
	}
	return fixture.Must(rollout.Read(object))
}

// podOf returns a Ready pod after some overlays.
func podOf(name string, overlays ...string) *corev1.Pod {
	pod := fixture.Overlay(&corev1.Pod{}, `{spec: {containers: [{name: a}]}, status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}`)
	pod.Name = name
	pod.UID = types.UID(name)
	for _, overlay := range overlays {
		fixture.Overlay(pod, overlay)
	}
	return pod
}

type (
	list = []string
	pods = []*corev1.Pod
)

func TestTheTable(t *testing.T) {
	old := pods{podOf("a", onOld)}
	moved := pods{podOf("a", onNew)}
	sick := pods{podOf("a", onOld, notReady)}
	downtime := request{allowDowntime: true}
	back := request{back: true}
	for name, c := range map[string]struct {
		changes  list
		pods     pods
		request  request
		forecast func(*forecast)
		action   action
		why      why
	}{
		"one replica, whose quarter rounds down": {pods: old, action: moveIt, why: isSafe},
		"in progress, though unhealthy":          {changes: list{"InProgress"}, pods: sick, action: resumeMove, why: isUnderWay},
		"in progress through a deploy":           {changes: list{"InProgress", newTemplate}, pods: old, action: resumeMove, why: isUnderWay},
		"half put back":                          {changes: list{"InProgress", "PutBack"}, pods: moved, action: resumeReturn, why: isUnderWay},
		"done by another run":                    {changes: list{"InProgress", "Done"}, pods: moved, action: nothing, why: isOnTarget},
		"marked, with nothing running":           {changes: list{cronJob, "Done"}, action: nothing, why: hasNoPods},
		"marked, and lacking its pods":           {changes: list{byHand}, action: skip, why: isUnhealthy},
		"needing a rebuild":                      {pods: old, forecast: func(f *forecast) { f.state = report.NeedsRebuild }, action: skip, why: isBlocked},
		"held back":                              {pods: old, forecast: func(f *forecast) { f.isHeldBack = true }, action: skip, why: isHeldBack},
		"one that winfit skips":                  {pods: old, forecast: func(f *forecast) { f.markMovesIt = false }, action: skip, why: isNotPlaced},
		"put back before":                        {changes: list{"InProgress", "PutBack"}, pods: old, action: skip, why: failedBefore},
		"put back before, and named":             {changes: list{"InProgress", "PutBack"}, pods: old, request: request{isNamed: true}, action: moveIt},
		"put back, and mended since":             {changes: list{"InProgress", "PutBack", newTemplate}, pods: old, action: moveIt},
		"put back, and only restarted":           {changes: list{"InProgress", "PutBack", restarted}, pods: old, action: skip, why: failedBefore},
		"taken back through no fault":            {changes: list{"InProgress", "TakenBack"}, pods: old, action: moveIt},
		"paused":                                 {changes: list{"spec: {paused: true}"}, pods: old, action: skip, why: isPaused},
		"unhealthy":                              {pods: sick, action: skip, why: isUnhealthy},
		"in a rollout":                           {changes: list{"status: {updatedReplicas: 0}"}, pods: old, action: skip, why: isUnhealthy},
		"an operator's":                          {changes: list{"metadata: {ownerReferences: [{kind: Shop, name: s}]}"}, pods: old, action: skip, why: hasOwner},
		"an Argo Rollout's template":             {pods: old, forecast: func(f *forecast) { f.lendsTemplate = true }, action: skip, why: hasOwner},
		"marked by Flux":                         {changes: list{byHand, fluxOwns}, pods: old, action: skip, why: markIsOwned},
		"marked, with pods elsewhere":            {changes: list{byHand}, pods: old, action: skip, why: needsRestart},
		"a CronJob":                              {changes: list{cronJob}, action: markOnly, why: hasNoPods},
		"no replicas":                            {changes: list{"spec: {replicas: 0}"}, action: markOnly, why: hasNoPods},
		"a claim for one node":                   {pods: old, request: downtime, forecast: func(f *forecast) { f.exclusiveClaim = "data" }, action: skip, why: hasExclusiveClaim},
		"all may be unavailable":                 {changes: list{"spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}"}, pods: old, action: skip, why: needsConsent},
		"no surge":                               {changes: list{"spec: {strategy: {rollingUpdate: {maxSurge: 0}}}"}, pods: old, action: skip, why: needsConsent},
		"Recreate, with consent":                 {changes: list{recreate}, pods: old, request: downtime, action: moveIt, why: hasDowntime},
		"a StatefulSet":                          {changes: list{statefulSet}, pods: old, action: skip, why: needsConsent},
		"a partition":                            {changes: list{statefulSet, "spec: {updateStrategy: {rollingUpdate: {partition: 1}}}"}, pods: old, request: downtime, action: skip, why: cannotMark},
		"OnDelete":                               {changes: list{statefulSet, "spec: {updateStrategy: {type: OnDelete}}"}, pods: old, request: downtime, action: skip, why: cannotMark},

		"back":                         {changes: list{"Done"}, pods: moved, request: back, action: moveBack},
		"back, with no mark":           {pods: old, request: back, action: nothing, why: isNotMarked},
		"back, with no old node":       {changes: list{"Done"}, pods: moved, request: back, forecast: func(f *forecast) { f.hasOldNode = false }, action: skip, why: hasNoOldNode},
		"back, from Flux's mark":       {changes: list{byHand, fluxOwns}, pods: moved, request: back, action: skip, why: markIsOwned},
		"back, with downtime":          {changes: list{recreate, "Done"}, pods: moved, request: back, action: skip, why: needsConsent},
		"back, when it is down":        {changes: list{recreate, "Done"}, pods: pods{podOf("a", onNew, notReady)}, request: back, action: moveBack, why: hasDowntime},
		"back, for a CronJob":          {changes: list{cronJob, "Done"}, request: back, action: unmarkOnly, why: hasNoPods},
		"back, unmarked and unhealthy": {pods: sick, request: back, action: skip, why: isUnhealthy},
	} {
		t.Run(name, func(t *testing.T) {
			s := step{forecast: forecast{state: report.Ready, markMovesIt: true, hasOldNode: true}, view: view{workloadOf(c.changes...), c.pods}}
			if c.forecast != nil {
				c.forecast(&s.forecast)
			}
			c.request.target = to2025()
			s.action, s.why = decide(c.request, s.forecast, s.view)
			g := NewWithT(t)
			g.Expect(s.why).To(Equal(c.why), s.words(c.request))
			g.Expect(s.action).To(Equal(c.action))
		})
	}
}

func TestAPutBackRestoresTheMarkOfAnEarlierMove(t *testing.T) {
	const earlier = `spec: {template: {metadata: {annotations: {winfit.io/move-to: "2022"}}}}`
	g := NewWithT(t)
	g.Expect(workloadOf(earlier, "InProgress", "PutBack").Spec.Template).To(Equal(workloadOf(earlier).Spec.Template))
	g.Expect(workloadOf(earlier, "InProgress", "Done", "TakenBack").Spec.Template).To(Equal(workloadOf(earlier).Spec.Template))
}
