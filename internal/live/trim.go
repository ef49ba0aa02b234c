package live

import (
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/winfit/winfit/internal/podfields"
)

func trim(object any) (any, error) {
	if typed, ok := object.(runtime.Object); ok {
		return trimmed(typed), nil
	}
	return object, nil
}

// trimmed keeps only what winfit reads of the kinds that a cluster has many of.
func trimmed(object runtime.Object) runtime.Object {
	switch o := object.(type) {
	case *corev1.Pod:
		podfields.Trim(o)
	case *corev1.Namespace:
		return &corev1.Namespace{ObjectMeta: trimMetadata(&o.ObjectMeta)}
	case *corev1.Node:
		node := &corev1.Node{
			ObjectMeta: trimMetadata(&o.ObjectMeta),
			Spec:       corev1.NodeSpec{Unschedulable: o.Spec.Unschedulable, Taints: o.Spec.Taints},
		}
		node.Status.NodeInfo.KernelVersion = o.Status.NodeInfo.KernelVersion
		for _, condition := range o.Status.Conditions {
			if condition.Type == corev1.NodeReady {
				node.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
			}
		}
		return node
	}
	return object
}

// trimMetadata shares the text of labels, most of which are alike across a pool.
func trimMetadata(m *metav1.ObjectMeta) metav1.ObjectMeta {
	labels := make(map[string]string, len(m.Labels))
	for key, value := range m.Labels {
		labels[unique.Make(key).Value()] = unique.Make(value).Value()
	}
	return metav1.ObjectMeta{Name: m.Name, ResourceVersion: m.ResourceVersion, Labels: labels}
}

// onChange calls a function for every event but a node's heartbeat.
func onChange(notify func()) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(any) { notify() },
		DeleteFunc: func(any) { notify() },
		UpdateFunc: func(old, current any) {
			if node, isNode := old.(*corev1.Node); !isNode || !alike(node, current.(*corev1.Node)) {
				notify()
			}
		},
	}
}

func alike(a, b *corev1.Node) bool {
	return maps.Equal(a.Labels, b.Labels) && a.Spec.Unschedulable == b.Spec.Unschedulable &&
		slices.EqualFunc(a.Spec.Taints, b.Spec.Taints, func(a, b corev1.Taint) bool { return a.MatchTaint(&b) && a.Value == b.Value }) &&
		slices.Equal(a.Status.Conditions, b.Status.Conditions) && a.Status.NodeInfo.KernelVersion == b.Status.NodeInfo.KernelVersion
}
