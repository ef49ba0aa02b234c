package reason

import corev1 "k8s.io/api/core/v1"

// NameClash is for a class that winfit needs and did not create, and that must stay as it is.
type NameClash struct {
	classMissing
	Name string
	// Loss is what winfit would take from the class by writing to it. With none, it can be handed over.
	Loss ClassLoss
}

// ClassLoss is what a RuntimeClass has and the policy does not give it.
type ClassLoss struct {
	Handler      string
	NodeSelector map[string]string
	Tolerations  []corev1.Toleration
	Overhead     []corev1.ResourceName
}

// IsZero reports whether nothing would be lost.
func (l ClassLoss) IsZero() bool {
	return l.Handler == "" && len(l.NodeSelector)+len(l.Tolerations)+len(l.Overhead) == 0
}
