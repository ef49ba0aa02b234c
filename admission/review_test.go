package admission_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/internal/manager/live"
	"github.com/winfit/winfit/internal/manager/metrics"
	"github.com/winfit/winfit/internal/manager/webhooks"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/test/support/fixture"
)

// post asks a handler whose caches have not synced.
func post(t *testing.T, body io.Reader) *httptest.ResponseRecorder {
	hooks := webhooks.New(&live.Store{}, nil, metrics.New(prometheus.NewRegistry()))
	return ask(t, hooks.MutatePods(), body)
}

func ask(t testing.TB, handler http.Handler, body io.Reader) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/mutate-pods", body))
	return recorder
}

func reviewOf(object string) string {
	return `{"request": {"object": ` + object + `, "uid": "u", "operation": "CREATE", "kind": {"version": "v1", "kind": "Pod"}}}`
}

func withContainers(count int) string {
	return reviewOf(`{"spec": {"containers": [` + strings.Repeat("{},", count-1) + `{}]}}`)
}

func TestAPodOverTheLimitsIsPassedOver(t *testing.T) {
	NewWithT(t).Expect(post(t, strings.NewReader(withContainers(1001)))).To(HaveHTTPBody(And(
		ContainSubstring(`"allowed":true`), ContainSubstring("limit of 1000 containers"), Not(ContainSubstring("fault")))))
}

func TestWhatIsNoReviewIsRefused(t *testing.T) {
	g := NewWithT(t)
	for _, body := range []string{"", "nonsense", "{}", `{"request": {}}`, `{"request": 1}`, reviewOf(strings.Repeat("[", 100_000))} {
		g.Expect(post(t, strings.NewReader(body))).To(And(HaveHTTPStatus(http.StatusBadRequest), HaveHTTPBody(ContainSubstring("AdmissionReview"))))
	}
	huge := strings.Repeat(" ", 7<<20+1)
	for _, body := range []io.Reader{strings.NewReader(huge), io.MultiReader(strings.NewReader(huge)), strings.NewReader(withContainers(300_000))} {
		g.Expect(post(t, body)).To(And(HaveHTTPStatus(http.StatusRequestEntityTooLarge), HaveHTTPBody(ContainSubstring("7 MiB"))))
	}
}

func TestAFaultAdmitsThePodUnchanged(t *testing.T) {
	for object, cause := range map[string]string{
		`null`: "holds no pod", `{"spec": {"containers": 7}}`: "containers", `{"spec": {"overhead": {"cpu": "\n"}}}`: "quantities", `{}`: "still starting",
	} {
		g := NewWithT(t)
		var review admissionv1.AdmissionReview
		g.Expect(json.Unmarshal(post(t, strings.NewReader(reviewOf(object))).Body.Bytes(), &review)).To(Succeed())
		g.Expect(review.Response).To(And(HaveField("UID", BeEquivalentTo("u")), HaveField("Allowed", true), HaveField("Patch", BeEmpty())))
		g.Expect(review.Response.Warnings).To(ConsistOf(And(ContainSubstring("internal fault"), ContainSubstring(cause))))
	}
}

// madeUp answers from a fixed cluster, and makes up what images hold.
type madeUp struct{ source }

func (madeUp) Images(_ context.Context, _ *policy.Config, _ *corev1.Pod, names []string) policy.Answers {
	answers := policy.Answers{}
	for _, name := range names {
		shapes := []string{"index:2019", "index:linux", "single:2022", "index:linux_2022", "missing:1"}
		shape := shapes[len(name)%len(shapes)]
		answers[name] = fixture.Answers([]string{shape})[shape]
	}
	return answers
}

func FuzzReview(f *testing.F) {
	cluster := fixture.Cluster(fixture.GuestPolicy+"\nsetPodOS: true", fixture.Node("linux"), fixture.Node("2022", fixture.OffersHyperV), fixture.Node("windows"))
	hooks := &admission.Webhooks{Source: madeUp{source{cluster: cluster}}}
	const spec = `{"containers": [{"name": "a", "image": "first"}], "nodeSelector": {"a/b": "~"}, "tolerations": [{}], "affinity": {"nodeAffinity": {}}}`
	placed := reviewOf(`{"metadata": {}, "spec": {"containers": [{"name": "a", "image": "first"}]}}`)
	NewWithT(f).Expect(ask(f, hooks.MutatePods(), strings.NewReader(placed))).To(HaveHTTPBody(ContainSubstring(`"patch"`)), "the fuzzer must reach the decision")
	f.Add(placed)
	f.Add(reviewOf(`{"metadata": {"annotations": {"winfit.io/injected": "{\"class\": \"windows\"}"}}, "spec": ` + spec + `}`))
	f.Add(reviewOf(`{"metadata": {"annotations": {"a": null}}, "spec": {"containers": [null]}}`))
	f.Add(strings.Replace(reviewOf(`{"spec": {"template": {"spec": `+spec+`}}}`), `"Pod"`, `"DaemonSet"`, 1))
	f.Add(`{"request": {"uid": "u", "operation": "DELETE"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, handler := range []http.Handler{hooks.MutatePods(), hooks.CheckWorkloads()} {
			admitted := HaveHTTPBody(And(ContainSubstring(`"allowed":true`), Not(ContainSubstring(`fault: \"panic`))))
			NewWithT(t).Expect(ask(t, handler, strings.NewReader(body))).To(Or(HaveHTTPStatus(http.StatusBadRequest), admitted))
		}
	})
}
