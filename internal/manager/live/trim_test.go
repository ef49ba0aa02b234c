package live

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/fixture"
)

func TestOnlyChangesThatMatterWakeTheStore(t *testing.T) {
	for change, wakes := range map[string]bool{
		`status: {conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2026-01-01T00:00:00Z"}, {type: DiskPressure}]}`: false,
		`metadata: {resourceVersion: "2", annotations: {a: b}}`:                                                                  false,
		`status: {conditions: [{status: Unknown}]}`:                                                                              true,
		`metadata: {labels: {a: b}}`:                                                                                             true,
		`status: {allocatable: {memory: 1Gi, example.com/gpu: 0}}`:                                                               false,
		`status: {allocatable: {example.com/gpu: 1}}`:                                                                            true,
		`spec: {unschedulable: true}`:                                                                                            true,
		`spec: {taints: [{key: a}]}`:                                                                                             true,
	} {
		NewWithT(t).Expect(alike(TrimNode(fixture.Node("2022")), TrimNode(fixture.Overlay(fixture.Node("2022"), change)))).To(Equal(!wakes), change)
	}
}
