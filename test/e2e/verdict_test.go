package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
	"github.com/winfit/winfit/test/support/registrytest"
	"github.com/winfit/winfit/test/support/simnode"
)

type judged struct {
	Kind, Name, Verdict string
	Reasons             []struct{ Code, Message string }
}

// progress is what the control plane has made of a workload.
type progress struct{ wanted, running, stuck int }

// progressByApp counts a pod as stuck only on the word of the API server, the scheduler or its kubelet.
func (e *env) progressByApp() map[string]*progress {
	var deployments appsv1.DeploymentList
	var sets appsv1.StatefulSetList
	var daemons appsv1.DaemonSetList
	var pods corev1.PodList
	e.must(errors.Join(e.Client.List(e.t.Context(), &deployments), e.Client.List(e.t.Context(), &sets), e.Client.List(e.t.Context(), &daemons), e.Client.List(e.t.Context(), &pods)))
	all := map[string]*progress{}
	for _, d := range deployments.Items {
		all[d.Name] = &progress{wanted: int(*d.Spec.Replicas)}
		if slices.ContainsFunc(d.Status.Conditions, func(c appsv1.DeploymentCondition) bool { return c.Type == appsv1.DeploymentReplicaFailure }) {
			all[d.Name].stuck++
		}
	}
	for _, s := range sets.Items {
		all[s.Name] = &progress{wanted: int(*s.Spec.Replicas)}
	}
	for _, d := range daemons.Items {
		if all[d.Name] = (&progress{wanted: -1}); d.Status.ObservedGeneration > 0 {
			all[d.Name].wanted = int(d.Status.DesiredNumberScheduled)
		}
	}
	for _, event := range e.events("FailedCreate")() {
		if refused(event) && all[event.Regarding.Name] != nil {
			all[event.Regarding.Name].stuck++
		}
	}
	for _, pod := range pods.Items {
		unschedulable := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable })
		if started, whyNot := simnode.Started(&pod); started {
			all[pod.Labels["app"]].running++
		} else if whyNot != "" || unschedulable {
			all[pod.Labels["app"]].stuck++
		}
	}
	return all
}

func refused(event eventsv1.Event) bool { return strings.Contains(event.Note, "forbidden") }

func TestTheRealSchedulerBearsOutTheVerdicts(t *testing.T) {
	t.Parallel()
	const workloads = 120
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			options := withControllers()
			options.APIServerArgs = []string{"--enable-admission-plugins=PodNodeSelector"}
			e := newCluster(t, options)
			e.must(e.registry.Push(privateImage, registrytest.Index(registrytest.WS2022)))
			e.registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				private := strings.HasPrefix(r.URL.Path, "/v2/private/")
				if private {
					w.WriteHeader(http.StatusForbidden)
				}
				return private
			})
			d := drawer{e, rand.New(rand.NewPCG(seed, 20348))}
			d.fleet()
			e.installWinfit()
			e.startManager()
			e.setPolicy("")
			for i := range workloads {
				e.create(d.workload(fmt.Sprint("w", i))...)
			}

			verdicts, seen := e.verdicts(), map[string]int{}
			e.Expect(verdicts).To(HaveLen(workloads))
			for _, w := range verdicts {
				seen[w.Verdict]++
			}
			t.Log(seen)
			e.Expect(seen).To(And(HaveLen(4), HaveKeyWithValue("Starts", BeNumerically(">", 15)), HaveKeyWithValue("WontStart", BeNumerically(">", 15))))
			e.Eventually(func() []string { return contradicted(verdicts, e.progressByApp()) }).WithPolling(time.Second).MustPassRepeatedly(3).Should(BeEmpty())
		})
	}
}

func (e *env) verdicts() []judged {
	stdout, stderr, _ := e.plugin("explain", "deployments/", "statefulsets/", "daemonsets/", "-A", "-o", "json")
	var report struct{ Items []judged }
	e.Expect(json.Unmarshal([]byte(stdout), &report)).To(Succeed(), stderr)
	return report.Items
}

// contradicted returns the workloads whose verdict the cluster has not borne out.
func contradicted(verdicts []judged, byApp map[string]*progress) (faults []string) {
	for _, w := range verdicts {
		p := byApp[w.Name]
		runsInFull, neverWill := p.running == p.wanted && p.stuck == 0, p.stuck > 0 || p.wanted == 0
		if w.Verdict == "Starts" && !runsInFull || w.Verdict == "WontStart" && !neverWill {
			faults = append(faults, fmt.Sprintf("%+v, but %+v", w, *p))
		}
	}
	return faults
}

func TestVolumesThatMayNotBeListedAreNamedAndPassedOver(t *testing.T) {
	e := newCluster(t, apiOnly(), node2022())
	e.kubectl("create", "clusterrole", "nodes", "--verb=list", "--resource=nodes")
	e.kubectl("create", "clusterrolebinding", "nodes", "--clusterrole=nodes", "--serviceaccount="+namespace+":default")
	pod := barePod("p", `spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}`, image2022)
	policy := e.file(`{apiVersion: winfit.io/v1alpha1, kind: RuntimeClassPolicy, metadata: {name: default}, spec: {images: [{match: "*", platforms: ["windows:2022"]}]}}`)
	e.Eventually(func() (string, error) {
		_, notes, err := process.Output(t.Context(), filepath.Join(bin, "kubectl-winfit"), "explain", "-f", e.file(string(fixture.Must(json.Marshal(pod)))), "--policy", policy,
			"--kubeconfig", fixture.Must(e.KubeconfigOf(t.Context(), namespace, "default")))
		return notes, err
	}).Should(ContainSubstring("you may not list PersistentVolumes, so volumes and their zones are not checked"))
}
