package cluster

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Refusal is why the API server would not create a pod.
type Refusal struct {
	Words string
	// ByRule is set if a house rule or a webhook refused it, and ByQuota if the namespace has no room for it now.
	ByRule, ByQuota bool
	// IsLasting is set if it will refuse the pod's controller too, however long that waits. A quota, an outage and the user's own rights are not that.
	IsLasting bool
}

// DryRun asks the API server to create a pod, given as JSON, and stores nothing. It returns the admitted pod, or a refusal.
func (a *API) DryRun(ctx context.Context, namespace string, pod []byte) (*corev1.Pod, *Refusal) {
	admitted := &corev1.Pod{}
	err := a.CoreV1().RESTClient().Post().Namespace(namespace).Resource("pods").
		Param("dryRun", metav1.DryRunAll).SetHeader("Content-Type", "application/json").Body(pod).Do(ctx).Into(admitted)
	// A name that is taken is found only after admission.
	if err == nil || apierrors.IsAlreadyExists(err) {
		return admitted, nil
	}
	// The pod's name is made up anew for each request.
	words := regexp.MustCompile(`^pods "[^"]*" is forbidden: `).ReplaceAllString(err.Error(), "")
	saysAny := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(words, part) })
	}
	refusal := &Refusal{Words: words, ByRule: saysAny("denied request", "denied the request", "violates PodSecurity")}
	isOfPod := refusal.ByRule || apierrors.IsForbidden(err) || apierrors.IsInvalid(err)
	refusal.ByQuota = saysAny("exceeded quota", "status unknown for quota")
	refusal.IsLasting = isOfPod && !refusal.ByQuota && !saysAny("cannot create resource")
	return nil, refusal
}

// ProbePod returns a Windows pod for a dry run. It needs no registry, and quotas and Pod Security let it by.
func ProbePod(build platform.Build) *corev1.Pod {
	small := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("128Mi")}
	image := "mcr.microsoft.com/windows/nanoserver:" + cmp.Or(build.Tag(), "ltsc2022")
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "winfit-probe-", Annotations: map[string]string{v1alpha1.ImageBuildAnnotation: build.String()}},
		Spec: corev1.PodSpec{
			OS:              &corev1.PodOS{Name: corev1.Windows},
			SecurityContext: &corev1.PodSecurityContext{RunAsNonRoot: new(true)},
			Containers:      []corev1.Container{{Name: "probe", Image: image, Resources: corev1.ResourceRequirements{Limits: small}}},
		},
	}
}
