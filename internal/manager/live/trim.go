package live

import (
	"cmp"
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/podspec"
)

func trimNamespace(whole *corev1.Namespace) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: trimMetadata(&whole.ObjectMeta)}
	for _, key := range podspec.NamespaceAnnotations() {
		if value, ok := whole.Annotations[key]; ok {
			metav1.SetMetaDataAnnotation(&namespace.ObjectMeta, key, value)
		}
	}
	return namespace
}

// TrimNode returns what the manager keeps of a node.
func TrimNode(whole *corev1.Node) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: trimMetadata(&whole.ObjectMeta),
		Spec:       corev1.NodeSpec{Unschedulable: whole.Spec.Unschedulable, Taints: whole.Spec.Taints},
	}
	node.Status.NodeInfo.KernelVersion = whole.Status.NodeInfo.KernelVersion
	node.Status.NodeInfo.ContainerRuntimeVersion = unique.Make(whole.Status.NodeInfo.ContainerRuntimeVersion).Value()
	for _, handler := range whole.Status.RuntimeHandlers {
		node.Status.RuntimeHandlers = append(node.Status.RuntimeHandlers, corev1.NodeRuntimeHandler{Name: unique.Make(handler.Name).Value()})
	}
	// containerd lists them in no fixed order.
	slices.SortFunc(node.Status.RuntimeHandlers, func(a, b corev1.NodeRuntimeHandler) int { return cmp.Compare(a.Name, b.Name) })
	// Only which devices it has matters, and not how many.
	for _, device := range nodespec.Devices(whole) {
		if node.Status.Capacity == nil {
			node.Status.Capacity = corev1.ResourceList{}
		}
		node.Status.Capacity[unique.Make(device).Value()] = *resource.NewQuantity(1, resource.DecimalSI)
	}
	for _, condition := range whole.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			node.Status.Conditions = []corev1.NodeCondition{{Type: condition.Type, Status: condition.Status}}
		}
	}
	return node
}

// trimMetadata shares the text of labels, most of which are alike across a pool.
func trimMetadata(m *metav1.ObjectMeta) metav1.ObjectMeta {
	labels := make(map[string]string, len(m.Labels))
	for key, value := range m.Labels {
		labels[unique.Make(key).Value()] = unique.Make(value).Value()
	}
	return metav1.ObjectMeta{Name: m.Name, ResourceVersion: m.ResourceVersion, Labels: labels}
}

// alike reports whether two versions of a trimmed node give the same decisions. A node that is not there is like none.
func alike(a, b *corev1.Node) bool {
	switch {
	case a == nil, b == nil:
		return false
	case !maps.Equal(a.Labels, b.Labels):
		return false
	case a.Spec.Unschedulable != b.Spec.Unschedulable, !slices.EqualFunc(a.Spec.Taints, b.Spec.Taints, sameTaint):
		return false
	case a.Status.NodeInfo != b.Status.NodeInfo, !slices.Equal(a.Status.RuntimeHandlers, b.Status.RuntimeHandlers):
		return false
	case !slices.Equal(a.Status.Conditions, b.Status.Conditions):
		return false
	default:
		return slices.Equal(nodespec.Devices(a), nodespec.Devices(b))
	}
}

func sameTaint(a, b corev1.Taint) bool {
	if !a.MatchTaint(&b) {
		return false
	}
	// The value of a transient taint is often a timestamp.
	return a.Value == b.Value || nodespec.IsTransient(&a)
}
