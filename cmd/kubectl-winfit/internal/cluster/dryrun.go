package cluster

import (
	"context"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Refusal is why the API server would not create a pod.
type Refusal struct {
	Words string
	// ByRule is set if a house rule or a webhook refused it. Any other refusal says nothing of the pod.
	ByRule bool
}

// DryRun asks the API server to create a pod, given as JSON, and stores nothing. It returns nil if the pod is admitted.
func (a *API) DryRun(ctx context.Context, namespace string, pod []byte) *Refusal {
	err := a.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").
		Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").Body(pod).Do(ctx).Error()
	// A name that is taken is found only after admission.
	if err == nil || apierrors.IsAlreadyExists(err) {
		return nil
	}
	// The pod's name is made up anew for each request.
	words := regexp.MustCompile(`^pods "[^"]*" is forbidden: `).ReplaceAllString(err.Error(), "")
	says := func(part string) bool { return strings.Contains(words, part) }
	return &Refusal{Words: words, ByRule: slices.ContainsFunc([]string{"denied request", "denied the request", "violates PodSecurity"}, says)}
}
