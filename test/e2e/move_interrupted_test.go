package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

// gated keeps a pod from being scheduled until the test lets it.
const gated = "spec: {schedulingGates: [{name: example.com/test}]}"

// startMove runs kubectl winfit move in the background, until it has printed something.
func (e *env) startMove(until string, more ...string) *process.Process {
	e.t.Helper()
	run := fixture.Must(process.Start(e.file(""), nil, filepath.Join(bin, "kubectl-winfit"), moveArgs(e.Kubeconfig, more...)...))
	e.t.Cleanup(run.Kill)
	e.Eventually(run.Log).Should(ContainSubstring(until))
	return run
}

// release lets an app's pods be scheduled, once it has some that wait.
func (e *env) release(app string) {
	e.t.Helper()
	e.Eventually(e.states(app)).Should(ContainElement(HavePrefix("Pending")))
	for _, pod := range e.pods(app) {
		e.kubectl("patch", "pod", "-n", namespace, pod.Name, "--type=merge", "-p", `{"spec": {"schedulingGates": null}}`)
	}
}

func (e *env) createGated(apps ...string) {
	for _, app := range apps {
		e.create(deployment(app, 1, gated, image2022))
		e.release(app)
		e.awaitOn("win-2022", "deploy", app)
	}
}

func TestARunThatIsKilledAfterAnyStepIsTakenUp(t *testing.T) {
	e := newMove(t)
	e.createGated("marked")
	e.create(deployment("soaking", 1, "", image2022), deployment("checking", 1, "", image2022), statefulSet("db", 1, gated+"\n"+crashes, image2022))
	e.awaitOn("win-2022", "deploy", "soaking")
	e.awaitOn("win-2022", "deploy", "checking")

	e.startMove("waiting for its pods", "deploy/marked").Kill()
	e.startMove("watching it", "deploy/soaking", "--soak=1h").Kill()
	_, _, err := e.moveAs(e.Kubeconfig, "deploy/checking", "--", "sh", "-c", "kill -9 $PPID")
	e.Expect(err).To(MatchError(ContainSubstring("killed")))
	e.Expect(e.workloadsBy("state", "report")["Moving"]).To(ConsistOf("marked", "soaking", "checking"))

	t.Log("Ctrl-C says what is under way.")
	interrupted := e.startMove("waiting for its pods", "deploy/marked")
	e.must(syscall.Kill(interrupted.PID(), syscall.SIGINT))
	e.Eventually(interrupted.Log).Should(ContainSubstring("nothing watches the rollout of team/deployment/marked now"))

	t.Log("Two runs at once take them up.")
	twin := e.startMove("waiting for its pods", "deploy")
	e.release("marked")
	got, printed, err := e.moveAs(e.Kubeconfig, "deploy")
	e.must(err)
	e.Expect(got).To(And(HaveLen(3), HaveEach(BeElementOf("Moved", "Done"))), printed)
	e.Eventually(twin.Log).Should(ContainSubstring("Next: before you drain"))
	for app := range got {
		e.Expect(e.revisionOf(app)).To(Equal("2"), app)
	}

	t.Log("A StatefulSet's put-back is killed between its patch and the deletion of its pod.")
	e.release("db")
	e.awaitOn("win-2022", "sts", "db")
	e.startMove("waiting for its pods", "sts/db", "--allow-downtime").Kill()
	e.Eventually(func() []corev1.Pod { return e.pods("db") }).Should(ConsistOf(HaveField("Annotations", HaveKey(v1alpha1.MoveToAnnotation))))
	e.release("db")
	e.Eventually(e.states("db")).Should(ConsistOf(HavePrefix("CrashLoopBackOff win-2025")))
	e.kubectl("patch", "sts/db", "-n", namespace, "--type=merge", "-p", `{"spec": {"template": {"metadata": {"annotations": {"winfit.io/move-to": null}}}},
	  "metadata": {"annotations": {"winfit.io/move": "{\"stage\": \"PutBack\", \"to\": \"2025\", \"evidence\": \"it crashed\"}"}}}`)
	resumed := e.startMove("its mark is off", "sts/db")
	e.release("db")
	e.Eventually(resumed.Log).Should(ContainSubstring("PutBack: it crashed"))
	e.awaitOn("win-2022", "sts", "db")
}

func TestAMoveOutlastsWhatHappensMeanwhile(t *testing.T) {
	e := newMove(t)
	// An API server that is starting refuses the manager for a moment.
	e.faultsExpected = true
	e.createGated("restart", "deploy", "unmarked")

	t.Log("The API server restarts.")
	run := e.startMove("waiting for its pods", "deploy/restart")
	e.must(e.RestartAPIServer(t.Context(), func() { e.Eventually(run.Log).Should(ContainSubstring("does not answer")) }))
	e.release("restart")
	e.Eventually(run.Log).Should(ContainSubstring("restart: Moved"))

	t.Log("A team deploys.")
	run = e.startMove("waiting for its pods", "deploy/deploy")
	e.kubectl("patch", "deploy/deploy", "-n", namespace, "--type=merge", "-p", `{"spec": {"template": {"spec": {"schedulingGates": null}}}}`)
	e.Eventually(run.Log).Should(ContainSubstring("deploy: Moved"))
	e.Expect(get[appsv1.Deployment](e, namespace, "deploy").Spec.Template.Spec.SchedulingGates).To(BeEmpty())

	t.Log("Someone removes the mark.")
	run = e.startMove("waiting for its pods", "deploy/unmarked")
	e.kubectl("patch", "deploy/unmarked", "-n", namespace, "--type=merge", "-p", `{"spec": {"template": {"metadata": {"annotations": null}}}}`)
	e.Eventually(run.Log).Should(ContainSubstring("unmarked: Skipped: a GitOps tool or a person removed its mark"))
	e.Expect(e.workloadsBy("state", "report")["Ready"]).To(ConsistOf("unmarked"))
}

func TestFluxAndHelmLeaveAMoveAlone(t *testing.T) {
	e := newMove(t)
	manifestOf := func(app string) []byte { return fixture.Must(json.Marshal(deployment(app, 1, gated, image2022))) }
	chart := t.TempDir()
	e.must(os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":                {Data: []byte("{apiVersion: v2, name: shop, version: 1.0.0}")},
		"templates/deployment.yaml": {Data: manifestOf("helm")},
	}))
	flux := filepath.Join(fixture.Must(process.Tool(t.Context(), "flux")), "flux-apply")
	for app, apply := range map[string]func(){
		"helm": func() { e.mustHelm("upgrade", "--install", "shop", chart, "-n", namespace) },
		"flux": func() {
			_, _, err := process.Output(t.Context(), flux, e.Kubeconfig, e.file(string(manifestOf("flux"))))
			e.must(err)
		},
	} {
		apply()
		e.release(app)
		e.awaitOn("win-2022", "deploy", app)
		run := e.startMove("waiting for its pods", "deploy/"+app)
		apply()
		e.release(app)
		e.Eventually(run.Log).Should(ContainSubstring(app + ": Moved"))
		apply()
		e.awaitOn("win-2025", "deploy", app)
		e.Expect(e.revisionOf(app)).To(Equal("2"), app)
	}

	t.Log("The same apply does undo an edit under kubectl's name.")
	e.kubectl("rollout", "restart", "deploy/flux", "-n", namespace)
	_, _, err := process.Output(t.Context(), flux, e.Kubeconfig, e.file(string(manifestOf("flux"))))
	e.must(err)
	e.Expect(get[appsv1.Deployment](e, namespace, "flux").Spec.Template.Annotations).To(Equal(map[string]string{v1alpha1.MoveToAnnotation: "2025"}))
}

func TestWhatHappensDuringTheCommandCounts(t *testing.T) {
	e := newMove(t)
	e.create(deployment("a", 1, "", image2022), deployment("b", 1, "", image2022), deployment("c", 1, "", image2022), statefulSet("d", 1, "", image2022))
	for _, app := range []string{"a", "b", "c"} {
		e.awaitOn("win-2022", "deploy", app)
	}
	e.awaitOn("win-2022", "sts", "d")
	// until returns a command that waits for a file, and exits with the status that it holds.
	until := func(name string) []string {
		return []string{"--", "sh", "-c", `until [ -s "$0" ]; do sleep 0.1; done; exit $(cat "$0")`, filepath.Join(e.Dir, name)}
	}
	end := func(name, status string) { e.must(os.WriteFile(filepath.Join(e.Dir, name), []byte(status), 0o600)) }

	t.Log("A pod restarts.")
	run := e.startMove("running the command", append([]string{"deploy/a"}, until("a")...)...)
	e.kubectl("patch", "pod", "-n", namespace, e.pods("a")[0].Name, "--subresource=status", "--type=json",
		"-p", `[{"op": "replace", "path": "/status/containerStatuses/0/restartCount", "value": 1}]`)
	end("a", "0")
	e.Eventually(run.Log).Should(ContainSubstring("a: PutBack"))

	t.Log("Another run passes the workload, and this run's command fails.")
	run = e.startMove("running the command", append([]string{"deploy/b"}, until("b")...)...)
	e.expectMove(results{"b": "Moved"}, "deploy/b")
	end("b", "1")
	e.Eventually(run.Log).Should(ContainSubstring("b: Skipped: another run has ended its move"))

	t.Log("winfit goes down, and the next workload's old pod is not stopped.")
	run = e.startMove("running the command", append([]string{"deploy/c", "sts/d", "--allow-downtime"}, until("c")...)...)
	e.manager.Kill()
	end("c", "0")
	e.Eventually(run.Log).Should(ContainSubstring("d: Skipped: it would have stayed down"))
}
