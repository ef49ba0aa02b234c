// Package admission serves winfit's webhooks, and turns a decision into a JSON patch.
//
// The handlers never deny. They do not use controller-runtime's admission
// package, which turns an error or a panic into a denial even under
// failurePolicy: Ignore, and which decodes each pod twice.
package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"runtime/debug"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/winfit/winfit/policy"
)

// Webhooks makes the handlers. A program of your own needs to set only Source.
type Webhooks struct {
	Source Source
	// TemplateSource, if set, serves CheckWorkloads. A template lacks the pull secrets that its ServiceAccount gives its pods.
	TemplateSource Source
	// Settle, if set, is called once the images have been read, which can take seconds. It returns
	// the cluster to decide by, or nil for the one that Source gave. It may try decide on several.
	Settle func(ctx context.Context, decide func(*policy.Cluster) policy.Decision) *policy.Cluster
	// Timeout bounds all that a request waits for. It is three seconds if zero.
	Timeout  time.Duration
	Log      logr.Logger
	Observer Observer

	budget budget
}

// Name is that of a webhook, and the last part of its path in the chart.
type Name string

// The webhooks.
const (
	PodWebhook      Name = "mutate-pods"
	WorkloadWebhook Name = "check-workloads"
	DebugWebhook    Name = "check-debug"
)

// Observer hears what the handlers do. Any of its functions may be nil.
type Observer struct {
	Decided  func(*policy.Decision)
	Answered func(webhook Name, took time.Duration)
	// Fault is called when an object is admitted unchanged, through a fault of winfit's own.
	Fault func(webhook Name)
}

const defaultTimeout = 3 * time.Second

// request is the part of an AdmissionRequest that winfit reads.
type request[T any] struct {
	UID         types.UID               `json:"uid"`
	Kind        metav1.GroupVersionKind `json:"kind"`
	SubResource string                  `json:"subResource"`
	Namespace   string                  `json:"namespace"`
	Operation   admissionv1.Operation   `json:"operation"`
	DryRun      bool                    `json:"dryRun"`
	Object      *T                      `json:"object"`
	OldObject   *T                      `json:"oldObject"`
}

func (r *request[T]) groupKind() schema.GroupKind {
	return schema.GroupKind{Group: r.Kind.Group, Kind: r.Kind.Kind}
}

// isAbout reports whether the request is for an object of a kind, and not for one of its subresources.
func (r *request[T]) isAbout(kind schema.GroupKind) bool {
	return r.groupKind() == kind && r.SubResource == ""
}

type review[T any] struct {
	Request *request[T] `json:"request"`
}

// answer is what a handler adds to an admission.
type answer struct {
	patch    []byte
	warnings []string
	// isProbe keeps the self-check out of the metrics.
	isProbe bool
}

// passedOver is for an object that winfit will not judge, through no fault of its own.
func passedOver(reason error) answer {
	return answer{warnings: []string{"admitted unchanged and unchecked: " + reason.Error()}}
}

type handler[T any] func(ctx context.Context, r *request[T]) (answer, error)

func serve[T any](h *Webhooks, webhook Name, handle handler[T]) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		began := time.Now()
		// Shutdown cancels the contexts of requests that are still being answered.
		ctx, cancel := context.WithDeadline(context.WithoutCancel(r.Context()), began.Add(cmp.Or(h.Timeout, defaultTimeout)))
		defer cancel()
		share := h.budget.newShare()
		defer share.release()
		body, refused := readBody(ctx, w, r, &share)
		if refused != nil {
			http.Error(w, refused.message, refused.status)
			return
		}
		var decoded review[T]
		err := kjson.Unmarshal(body, &decoded)
		uid := uidOf(decoded.Request, body)
		if uid == "" {
			http.Error(w, "the body must be an AdmissionReview in JSON, with a request.uid", http.StatusBadRequest)
			return
		}
		var a answer
		if err == nil {
			a, err = safely(ctx, handle, decoded.Request, h.Log)
		}
		if err != nil {
			if h.Observer.Fault != nil {
				h.Observer.Fault(webhook)
			}
			h.Log.Error(err, "admitting an object unchanged", "webhook", webhook, "uid", uid)
			a = answer{warnings: []string{fmt.Sprintf("admitted unchanged and unchecked, because of an internal fault: %.200q", err)}}
		}
		respond(w, uid, a)
		if !a.isProbe && h.Observer.Answered != nil {
			h.Observer.Answered(webhook, time.Since(began))
		}
	})
}

// uidOf finds the UID even of a review whose object cannot be decoded, so that it can be admitted.
func uidOf[T any](decoded *request[T], body []byte) types.UID {
	if decoded != nil && decoded.UID != "" {
		return decoded.UID
	}
	var bare review[json.RawMessage]
	if kjson.Unmarshal(body, &bare) != nil || bare.Request == nil {
		return ""
	}
	return bare.Request.UID
}

func safely[T any](ctx context.Context, handle handler[T], r *request[T], log logr.Logger) (a answer, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			log.Error(err, "recovered", "stack", string(debug.Stack()))
		}
	}()
	return handle(ctx, r)
}

func respond(w http.ResponseWriter, uid types.UID, a answer) {
	response := admissionv1.AdmissionResponse{UID: uid, Allowed: true, Patch: a.patch}
	if a.patch != nil {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	for _, warning := range a.warnings {
		response.Warnings = append(response.Warnings, "winfit: "+warning)
	}
	w.Header().Set("Content-Type", "application/json")
	// If this fails the API server has gone, and there is no one to tell.
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Response: &response,
	})
}
