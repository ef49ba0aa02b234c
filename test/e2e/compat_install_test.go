//go:build compat

package e2e

import (
	"flag"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/controlplane"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
)

var kubernetes = flag.String("kubernetes", "1.30", "the version to install on, beside the usual one") //nolint:gochecknoglobals // flags are

func TestCompatTheREADMEsCommandsPlaceAPod(t *testing.T) {
	t.Parallel()
	for _, version := range []string{*kubernetes, "1.34"} {
		t.Run(version, func(t *testing.T) {
			e := newCluster(t, controlplane.Options{Version: version, Controllers: true}, linuxNode(), node2019(), node2022(), node2025().WithHyperV(nil))
			e.Expect(fixture.Must(e.Clientset.Discovery().ServerVersion()).GitVersion).To(HavePrefix("v" + version))
			commands := commandsIn(readFile(root, "README.md"), "helm")
			e.Expect(commands).To(HaveExactElements(HavePrefix("helm install"), HavePrefix("helm upgrade")))

			e.follow(commands[0], freeServicePort(), e.mirrorValue())
			e.Expect(e.policy().UID).NotTo(BeEmpty(), "the policy must exist before any pod has run")
			e.serve(install.Namespace).add()
			e.follow(commands[1])
			e.must(install.AwaitPolicy(t.Context(), e.Cluster))

			e.create(deployment("crm", 2, "", image2019), deployment("api", 2, "", linuxImage), daemonSet("agent", "", imageForAll))
			e.Eventually(e.states("crm")).Should(times(2, "Running win-2019 windows-2019"))
			e.Eventually(e.states("api")).Should(times(2, "Running linux"))
			e.Eventually(e.states("agent")).Should(And(HaveLen(4), HaveEach(HavePrefix("Running"))))
			e.Expect(e.warningsOf(deployment("mixed", 1, "", image2019, linuxImage))).NotTo(BeEmpty())
			_, _, err := e.plugin("audit", "-n", namespace)
			e.must(err)

			e.mustHelm("upgrade", "winfit", chart, "-n", install.Namespace, "--reuse-values", "--set=policy.spec.onNoFit=Deny")
			e.Eventually(func() error { _, err := e.admitted(barePod("p", "", image2019, linuxImage)); return err }).Should(MatchError(ContainSubstring("winfit-refuse")))
			e.applyEveryExample()
			e.kubectl("delete", "runtimeclasspolicy", "default")
			e.checkSchema()
		})
	}
}
