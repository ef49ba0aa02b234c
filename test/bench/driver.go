package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"

	jsonapply "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/v1alpha1"
)

// placeholder is replaced in every request, so that no two pods have one name or UID.
const placeholder = "000000000000"

// driver calls webhooks as the API server does.
type driver struct {
	client *http.Client
	pod    []byte
	review []byte
	// patch is winfit's, checked once by its effect and afterwards by its bytes.
	patch []byte
	sent  atomic.Int64
}

func newDriver(ctx context.Context, s *site, caBundle []byte) (*driver, error) {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caBundle)
	d := &driver{client: &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 200}}}
	pod := realisticPod()
	pod.Namespace, pod.Labels[v1alpha1.SkipLabel] = winfit, "true"
	if err := s.Client.Create(ctx, pod, client.DryRunAll); err != nil {
		return nil, err
	}
	delete(pod.Labels, v1alpha1.SkipLabel)
	pod.APIVersion, pod.Kind, pod.Name, pod.UID = "v1", "Pod", "shop-"+placeholder, "7d4b9c6f-8000-4000-8000-"+placeholder
	var podErr, reviewErr error
	d.pod, podErr = json.Marshal(pod)
	d.review, reviewErr = json.Marshal(admissionv1.AdmissionReview{TypeMeta: reviewType(), Request: &admissionv1.AdmissionRequest{
		UID: placeholder, Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"},
		Namespace: winfit, Operation: admissionv1.Create, Object: runtime.RawExtension{Raw: d.pod},
	}})
	response, err := d.send(ctx, s.manager.WebhookAddress, d.review)
	if err := errors.Join(podErr, reviewErr, err); err != nil {
		return nil, err
	}
	d.patch = response.Patch
	patch, err := jsonapply.DecodePatch(d.patch)
	if err != nil {
		return nil, err
	}
	patched, err := patch.Apply(d.pod)
	if err := errors.Join(err, json.Unmarshal(patched, pod)); err != nil {
		return nil, err
	}
	return d, checkPlaced(pod)
}

func checkPlaced(pod *corev1.Pod) error {
	if class := pod.Spec.RuntimeClassName; class == nil || *class != "windows" || pod.Spec.Affinity == nil || pod.Annotations[v1alpha1.OutcomeAnnotation] != "Placed" {
		return fmt.Errorf("the pod is not placed on 2022 and 2025: %v", pod.Annotations)
	}
	return nil
}

func (d *driver) post(ctx context.Context, address string, body []byte) (status int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+address+"/mutate-pods", bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := d.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

func (d *driver) send(ctx context.Context, address string, body []byte) (*admissionv1.AdmissionResponse, error) {
	id := fmt.Sprintf("%012d", d.sent.Add(1))
	_, reply, err := d.post(ctx, address, bytes.ReplaceAll(body, []byte(placeholder), []byte(id)))
	var review admissionv1.AdmissionReview
	if err == nil && (json.Unmarshal(reply, &review) != nil || review.Response == nil || string(review.Response.UID) != id || !review.Response.Allowed) {
		err = fmt.Errorf("a wrong answer: %s", reply)
	}
	return review.Response, err
}

// ask sends one review to a contender, and checks the answer.
func (d *driver) ask(ctx context.Context, name, address string) error {
	response, err := d.send(ctx, address, d.review)
	if err != nil {
		return err
	}
	right := bytes.Equal(response.Patch, d.patch)
	switch name {
	case null:
		right = response.Patch == nil
	case stock:
		right = bytes.Contains(response.Patch, []byte(`"/spec/runtimeClassName"`))
	}
	if !right {
		return fmt.Errorf("a wrong patch from %s: %s %v", name, response.Patch, response.Warnings)
	}
	return nil
}
