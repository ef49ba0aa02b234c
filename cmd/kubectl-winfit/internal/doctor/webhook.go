package doctor

import (
	"context"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/kube/installed"
	"github.com/winfit/winfit/internal/kube/probe"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func (c *Checker) checkWebhook(ctx context.Context, f *findings) string {
	c.checkOrder(ctx, f)
	fault, probeErr := probe.Webhook(ctx, c.API)
	if fault != nil {
		f.failf("%s", fault.Message)
		return ""
	}
	pod := c.probePod()
	if pod == nil && probeErr == nil {
		return "the API server calls winfit"
	}
	var podErr error
	if pod != nil {
		admitted, err := c.API.CoreV1().Pods(pod.Namespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		podErr = err
		switch {
		case wasSeen(admitted, err):
			return "winfit saw the dry run of a pod in " + pod.Namespace
		case err == nil, strings.Contains(err.Error(), installed.PodEntry):
			f.failf("winfit did not see the dry run of a pod in %s; "+
				"check the selectors and rules of %s, and that the control plane can reach winfit", pod.Namespace, installed.MutatingWebhooks)
			return ""
		}
	}
	switch reported := c.condition(v1alpha1.ConditionWebhookUnreachable); {
	case probeErr != nil && reported != nil:
		f.failf("%s", reported.Message)
	case podErr != nil:
		f.unchecked("make the dry run of a pod in "+pod.Namespace+" (-n picks another)", podErr)
	default:
		f.unchecked("make the self-check's dry run", probeErr)
	}
	return ""
}

// wasSeen reports whether the result of a dry run shows winfit's work.
func wasSeen(admitted *corev1.Pod, err error) bool {
	if err != nil {
		// Only winfit's mark gets a pod denied by winfit-refuse.
		return strings.Contains(err.Error(), installed.RefusePolicy)
	}
	return admitted.Annotations[v1alpha1.OutcomeAnnotation] != ""
}

// probePod returns nil if winfit would leave no mark on it.
func (c *Checker) probePod() *corev1.Pod {
	pod := cluster.ProbePod(platform.Server2022)
	for _, pod.Namespace = range []string{c.ProbeNamespace, metav1.NamespaceDefault} {
		if c.Stored != nil && !c.examine(pod).Skipped() {
			return pod
		}
	}
	return nil
}

// checkOrder finds webhooks that see a pod only before winfit has given it an OS. Configurations run in name order.
func (c *Checker) checkOrder(ctx context.Context, f *findings) {
	all, err := c.API.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		f.unchecked("list the other webhooks", err)
		return
	}
	var earlier []string
	for _, configuration := range all.Items {
		if configuration.Name < installed.MutatingWebhooks && slices.ContainsFunc(configuration.Webhooks, seesPodsOnce) {
			earlier = append(earlier, configuration.Name)
		}
	}
	if len(earlier) > 0 {
		f.warnf("%s runs before %s and is not called again, so it never sees the OS that winfit selects; "+
			"if it needs that, rename it, or set its reinvocationPolicy to IfNeeded",
			some(earlier), installed.MutatingWebhooks)
	}
}

func seesPodsOnce(hook registrationv1.MutatingWebhook) bool {
	createsPods := func(rule registrationv1.RuleWithOperations) bool {
		if !covers(rule.Operations, registrationv1.Create) || !covers(rule.APIGroups, "") {
			return false
		}
		return covers(rule.Resources, "pods") || slices.Contains(rule.Resources, "*/*")
	}
	return *hook.ReinvocationPolicy == registrationv1.NeverReinvocationPolicy && slices.ContainsFunc(hook.Rules, createsPods)
}

func covers[T ~string](values []T, wanted T) bool {
	return slices.Contains(values, wanted) || slices.Contains(values, "*")
}
