package live

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// EachPod visits the pods that match a field selector, a page at a time.
// winfit keeps no cache of all pods, which would dwarf the rest of its memory.
func EachPod(ctx context.Context, api client.Reader, fieldSelector string, visit func(*corev1.Pod)) error {
	for next := ""; ; {
		var page corev1.PodList
		options := &client.ListOptions{Limit: pageSize, Continue: next, Raw: &metav1.ListOptions{FieldSelector: fieldSelector}}
		if err := api.List(ctx, &page, options); err != nil {
			return fmt.Errorf("listing pods: %w", err)
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}
