package e2e

import (
	"testing"

	. "github.com/onsi/gomega"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/simnode"
	"github.com/winfit/winfit/test/support/startcases"
)

// make test-cluster holds a real node to the same table.
func TestTheSimulatorReportsWhatARealNodeDoes(t *testing.T) {
	const repository = "cases/app"
	broken := simnode.Node{Name: "broken", PauseUnfit: true}
	e := newCluster(t, apiOnly(), linuxNode(), broken)
	// The simulator runs no program, so one ELF header's worth will do.
	for tag, image := range fixture.Must(startcases.Images("amd64", make([]byte, 64))) {
		e.must(e.registry.Push(tag.In(repository), image))
	}
	e.create(&nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: startcases.UnknownHandler}, Handler: startcases.UnknownHandler})
	for _, c := range startcases.All() {
		node := linuxNode()
		if c.NeedsUnfitPause {
			node = broken
		}
		e.create(c.Pod(namespace, node.Name, repository))
		e.Eventually(c.Observe).WithArguments(t.Context(), e.Client, namespace).Should(Equal(c.Want), c.Name)
	}
}
