package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/registrytest"
	"github.com/winfit/winfit/test/support/simnode"
)

func (e *env) pushNanoserver() {
	for tag, platform := range map[string]string{"ltsc2019": registrytest.WS2019, "ltsc2022": registrytest.WS2022, "ltsc2025": registrytest.WS2025} {
		e.must(e.registry.Push("windows/nanoserver:"+tag, registrytest.Index(platform)))
	}
}

func (e *env) verifysLeftovers() string {
	names, _ := e.kubectl("get", "namespaces,pods", "-A", "-o", "name")
	return strings.Join(commandsIn(strings.NewReplacer("namespace/winfit-verify", "left ", "pod/", "left ").Replace(names), "left"), "\n")
}

func TestVerifyAgreesWithHealthyNodes(t *testing.T) {
	twin := node2022()
	twin.Name = "win-2022-twin"
	e := newEnv(t, withControllers(), guests+"\nonNoFit: Deny", linuxNode(), node2019(), node2022(), twin, node2025().WithHyperV(map[string]string{"vm-2019": simnode.WS2019}))
	e.pushNanoserver()
	_, stderr, err := e.plugin("verify")
	e.Expect(err).To(MatchError(ContainSubstring("exit status 2")))
	e.Expect(stderr).To(And(HavePrefix("verify writes to the cluster"), ContainSubstring("give --yes")))
	stdout, _, err := e.plugin("verify", "--dry-run")
	e.must(err)
	e.Expect(stdout).To(ContainSubstring("24 were not tested"))
	e.Expect(e.verifysLeftovers()).To(BeEmpty())

	stdout, stderr, err = e.plugin("verify", "--yes", "-o", "markdown")
	e.Expect(err).NotTo(HaveOccurred(), stdout)
	e.Expect(stdout).To(And(ContainSubstring("Of 24 trials, 24 agree"), ContainSubstring("| HyperV, 2019 VM | 2019 | starts | starts |"), Not(ContainSubstring("win-20"))))
	e.Expect(stderr).To(ContainSubstring("win-2019, windows-2019, image 2022: fails"))
	e.Expect(e.verifysLeftovers()).To(BeEmpty())
}

func TestVerifyFindsOddNodesAndItsChangeCuresThem(t *testing.T) {
	strict, bare := node2025().WithHyperV(nil), node2022().WithHyperV(nil)
	strict.OwnBuildOnly, bare.VMs = true, nil
	e := newEnv(t, withControllers(), hyperV, strict, bare)
	e.pushNanoserver()
	stdout, _, err := e.plugin("verify", "--yes")
	e.Expect(err).To(MatchError(ContainSubstring("exit status 1")))
	e.Expect(commandsIn(stdout, "NO")).To(ConsistOf(
		MatchRegexp(`win-2025 +windows +2022 +starts +fails`), MatchRegexp(`win-2025 +windows-2025 +2022 +starts +fails`),
		MatchRegexp(`win-2022 +windows-2022-hyperv +2022 +starts +fails +the node lacks the handler`)))

	_, patch, _ := strings.Cut(stdout, "--patch-file FILE\n")
	e.kubectl("patch", "runtimeclasspolicy", "default", "--type=merge", "--patch-file", e.file(patch))
	e.Eventually(e.status).Should(HaveField("ObservedGeneration", e.policy().Generation))
	stdout, _, err = e.plugin("verify", "--yes")
	e.Expect(err).NotTo(HaveOccurred(), stdout)
	e.Expect(stdout).To(ContainSubstring("Of 15 trials, 15 agree"))
}

func TestVerifyTakesNoSlowPodForAResultAndCleansUpOnCtrlC(t *testing.T) {
	e := newEnv(t, withControllers(), "", linuxNode())
	// This node has no kubelet, so its pods never start, and go only by force.
	e.create(node2022().Object())
	e.Eventually(e.classes).Should(ContainElement("windows-2022"))
	pods := func() []corev1.Pod {
		var list corev1.PodList
		e.must(e.Client.List(t.Context(), &list))
		return list.Items
	}
	start := func(timeout string) (output *strings.Builder, process *os.Process, ended <-chan error) {
		command, result := exec.CommandContext(t.Context(), filepath.Join(bin, "kubectl-winfit"), "verify", "--yes", "--timeout="+timeout, "--kubeconfig="+e.Kubeconfig), make(chan error, 1)
		output = &strings.Builder{}
		command.Stdout = output
		e.must(command.Start())
		go func() { result <- command.Wait() }()
		return output, command.Process, result
	}
	awaitEnd := func(ended <-chan error) (err error) {
		e.Eventually(func() <-chan error {
			for _, pod := range pods() {
				if pod.DeletionTimestamp != nil {
					e.kubectl("delete", "pod", "-n", pod.Namespace, pod.Name, "--force", "--ignore-not-found")
				}
			}
			return ended
		}).Should(Receive(&err))
		return err
	}
	output, _, ended := start("1ms")
	e.Expect(awaitEnd(ended)).To(MatchError("exit status 1"))
	e.Expect(output.String()).To(ContainSubstring("0 agree with winfit, 0 disagree, and 6 were not tested"))

	t.Log("A run removes what a killed one left.")
	left := fixture.Overlay(&corev1.Namespace{}, `metadata: {generateName: winfit-verify-, labels: {winfit.io/skip: "true"}}`)
	e.create(left)
	output, process, ended := start("1h")
	e.Eventually(pods).Should(And(HaveLen(3), HaveEach(HaveField("Spec.ActiveDeadlineSeconds", Not(BeNil())))))
	e.must(process.Signal(os.Interrupt))
	e.Expect(awaitEnd(ended)).To(MatchError("exit status 2"))
	e.Expect(output.String()).To(ContainSubstring("6 were not tested"), "the table so far")
	e.Eventually(e.verifysLeftovers).Should(BeEmpty())
}
