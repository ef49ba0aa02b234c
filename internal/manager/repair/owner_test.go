package repair

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/winfit/winfit/test/support/fixture"
)

func TestWhichStrandedPodsAreEvicted(t *testing.T) {
	const (
		plain     = "template: {spec: {containers: [{name: a, image: 'single:2019'}]}}"
		inOldPool = "template: {spec: {nodeSelector: {pool: old}, containers: [{name: a, image: 'single:2019'}]}}"
		misplaced = `spec: {nodeName: "2022"}`
		pinned    = "spec: {nodeSelector: {zone: gone}}"
		ofOld     = "metadata: {labels: {controller-revision-hash: old}}"
		changed   = "status: {currentRevision: old, updateRevision: new}"
		unchanged = "status: {currentRevision: old, updateRevision: old}"
		started   = "status: {containerStatuses: [{name: a, state: {waiting: {}}, lastState: {terminated: {exitCode: 128}}}]}"
	)
	replicaSet := func(spec string) client.Object { return Overlay(&appsv1.ReplicaSet{}, "spec: {"+spec+"}") }
	job := func(spec, status string) client.Object {
		return Overlay(&batchv1.Job{}, "{spec: {"+plain+", "+spec+"}, status: {"+status+"}}")
	}
	set := func(spec, status string) client.Object {
		return Overlay(&appsv1.StatefulSet{}, "{spec: {replicas: 2, "+plain+", "+spec+"}, "+status+"}")
	}
	const rolling, onDelete = "updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}", "updateStrategy: {type: OnDelete}"
	for name, c := range map[string]struct {
		owner   client.Object
		pod     []string
		evicted bool
	}{
		"on the wrong node":               {replicaSet(plain), []string{misplaced}, true},
		"beside a container that runs":    {replicaSet(plain), []string{misplaced, "status: {initContainerStatuses: [{name: mesh, state: {running: {}}}]}"}, true},
		"Ready all the same":              {replicaSet(plain), []string{misplaced, "status: {conditions: [{type: Ready, status: 'True'}]}"}, false},
		"it missed takeOver":              {replicaSet(inOldPool), []string{"spec: {nodeSelector: {pool: old}}"}, true},
		"and has a gate":                  {replicaSet(inOldPool), []string{"spec: {nodeSelector: {pool: old}, schedulingGates: [{name: queue}]}"}, false},
		"another webhook pinned it":       {replicaSet(plain), []string{pinned}, false},
		"or gave it a Linux sidecar":      {replicaSet(plain), []string{misplaced, "spec: {initContainers: [{name: mesh, image: 'index:linux'}]}"}, false},
		"its template has a better image": {replicaSet(plain), []string{misplaced, "spec: {containers: [{image: 'single:2016'}]}"}, true},
		"an older revision pinned it":     {set(rolling, changed), []string{pinned, ofOld}, true},

		"a Job's":                         {job("", ""), []string{misplaced}, true},
		"that has started once":           {job("", ""), []string{misplaced, started}, false},
		"with no retry":                   {job("backoffLimit: 0", ""), []string{misplaced}, false},
		"with one left":                   {job("backoffLimit: 4", "failed: 1, terminating: 1, uncountedTerminatedPods: {failed: [a]}"), []string{misplaced}, true},
		"with none left":                  {job("backoffLimit: 3", "failed: 1, terminating: 1, uncountedTerminatedPods: {failed: [a]}"), []string{misplaced}, false},
		"with a policy for failures":      {job("podFailurePolicy: {rules: []}", ""), []string{misplaced}, false},
		"with a limit for each index":     {job("backoffLimitPerIndex: 9", ""), []string{misplaced}, false},
		"that is suspended":               {job("suspend: true", ""), []string{misplaced}, false},
		"that another controller manages": {job("managedBy: example.com/queue", ""), []string{misplaced}, false},

		"OnDelete, as it was":            {set(onDelete, unchanged), []string{misplaced, ofOld}, true},
		"OnDelete, changed since":        {set(onDelete, changed), []string{misplaced, ofOld}, false},
		"no rollingUpdate, at rest":      {set("updateStrategy: {type: RollingUpdate}", unchanged), []string{misplaced, ofOld}, true},
		"no rollingUpdate, changed":      {set("updateStrategy: {type: RollingUpdate}", changed), []string{misplaced, ofOld}, false},
		"held at a revision that starts": {set("updateStrategy: {rollingUpdate: {partition: 2}}", changed), []string{misplaced, ofOld}, true},
		"or at one that is not its own":  {set("updateStrategy: {rollingUpdate: {partition: 2}}", changed), []string{misplaced}, false},
		"whose status is behind":         {Overlay(set(rolling, "status: {observedGeneration: 1}").(*appsv1.StatefulSet), "metadata: {generation: 2}"), []string{misplaced}, false},
		"below the set's first ordinal":  {set("ordinals: {start: 5}", unchanged), []string{misplaced, ofOld}, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "takeOver: {selectors: [pool]}", NodesOf("2019", "2022")...)
			pod := Pod("", "single:2019")
			for _, overlay := range c.pod {
				Overlay(pod, overlay)
			}
			c.owner.SetName("db")
			r.addOwned("db-1", time.Hour, pod, c.owner)
			r.pass(10 * time.Second)
			r.Expect(r.events("Stranded")).To(HaveLen(1))
			r.Expect(len(r.evicted) > 0).To(Equal(c.evicted))
		})
	}
}

func TestAJobLosesNoMorePodsThanItWillReplace(t *testing.T) {
	r := newRig(t, evicting, NodesOf("2019", "2022")...)
	job := Overlay(&batchv1.Job{}, "{metadata: {name: work}, spec: {backoffLimit: 2, template: {spec: {containers: [{name: a, image: 'single:2019'}]}}}}")
	for i := range 5 {
		r.addOwned(fmt.Sprint("work-", i), time.Hour, onNode("2022", "single:2019"), job)
	}
	r.pass(time.Minute)
	r.Expect(r.evicted).To(HaveLen(2), "though its controller has counted none of them yet")
}
