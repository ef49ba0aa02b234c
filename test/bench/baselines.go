package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// The contenders.
const (
	null     = "null"
	constant = "constant"
	stock    = "stock"
	winfit   = "winfit"
)

const patchFile = "patch.json"

func serveBaseline(name, address, dir string) error {
	ctrllog.SetLogger(logr.Discard())
	patch, err := os.ReadFile(filepath.Join(dir, patchFile))
	if err != nil {
		return err
	}
	server := &http.Server{
		Addr: address, ReadHeaderTimeout: time.Minute, TLSConfig: &tls.Config{NextProtos: []string{"http/1.1"}},
		TLSNextProto: map[string]func(*http.Server, *tls.Conn, http.Handler){},
		Handler:      map[string]http.Handler{null: answering(nil), constant: answering(patch), stock: stockHandler()}[name],
	}
	return server.ListenAndServeTLS(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
}

// answering reads nothing of a review but its UID.
func answering(patch []byte) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review struct{ Request struct{ UID types.UID } }
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch}
		if patch != nil {
			response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: reviewType(), Response: response})
	})
}

func reviewType() metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}
}

// stockHandler is the usual controller-runtime webhook: it decodes, sets a class and diffs.
func stockHandler() http.Handler {
	decoder := admission.NewDecoder(scheme.Scheme)
	return &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		var pod corev1.Pod
		if err := decoder.Decode(request, &pod); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		pod.Spec.RuntimeClassName = new("windows")
		changed, err := json.Marshal(&pod)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, changed)
	})}
}
