package admission_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/images"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// source has one snapshot. A real one makes another when a node, a class or the policy changes.
type source struct {
	cluster *policy.Cluster
	reader  *images.Reader
}

func (s source) Cluster(context.Context, string) (*policy.Cluster, error) { return s.cluster, nil }

func (s source) Namespace(context.Context, string) (*corev1.Namespace, error) {
	return &corev1.Namespace{}, nil
}

func (s source) Images(ctx context.Context, config *policy.Config, _ *corev1.Pod, names []string) policy.Answers {
	return s.reader.Read(ctx, config, names)
}

func ExampleWebhooks() {
	config, err := policy.Compile(&v1alpha1.PolicySpec{Images: []v1alpha1.ImagePlatforms{{Match: "crm:*", Platforms: []string{"windows:ltsc2019"}}}})
	if err != nil {
		log.Fatal(err)
	}
	reader := images.NewReader(nil)
	defer reader.Close()
	hooks := &admission.Webhooks{Source: source{policy.NewCluster(config, "winfit-system", nil, nil), reader}}

	// Serve this handler over TLS, at the path that your MutatingWebhookConfiguration names.
	reply := httptest.NewRecorder()
	hooks.MutatePods().ServeHTTP(reply, httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/mutate-pods", strings.NewReader(
		`{"request": {"uid": "1", "operation": "CREATE", "kind": {"kind": "Pod"}, "object": {"spec": {"containers": [{"name": "web", "image": "crm:4"}]}}}}`)))

	var review admissionv1.AdmissionReview
	fmt.Println(json.Unmarshal(reply.Body.Bytes(), &review), review.Response.Warnings[0])
	// Output: <nil> winfit: container "web" (crm:4) is built for Windows Server 2019, but there is no Windows node (the cluster has no nodes); add a 2019 pool
}
