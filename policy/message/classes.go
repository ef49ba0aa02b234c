package message

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func ofClasses(r reason.Reason) string {
	switch r := r.(type) {
	case reason.NameClash:
		return nameClash(r)
	default:
		return ""
	}
}

func nameClash(clash reason.NameClash) string {
	if clash.Loss.IsZero() {
		return fmt.Sprintf("the class %s is not winfit's, so no pod gets it; set the policy's classes.prefix, or hand it over with: "+
			"kubectl label runtimeclass %[1]s %s=%s --overwrite", clash.Name, v1alpha1.ManagedByLabel, v1alpha1.ManagedBy)
	}
	return fmt.Sprintf("the class %s is not winfit's own, and would lose %s if winfit wrote to it, so it stays as it is and no pod gets it; "+
		"the policy's classes.tolerations can keep a toleration, and classes.prefix gives winfit's classes other names", clash.Name, classLoss(clash.Loss))
}

func classLoss(loss reason.ClassLoss) string {
	var parts []string
	if loss.Handler != "" {
		parts = append(parts, "its handler "+loss.Handler)
	}
	if len(loss.NodeSelector) > 0 {
		parts = append(parts, "its selector "+shortened(labels.Set(loss.NodeSelector).String()))
	}
	var tolerated []string
	for _, toleration := range loss.Tolerations {
		tolerated = append(tolerated, Tolerated(toleration))
	}
	if len(tolerated) > 0 {
		parts = append(parts, "its toleration for "+shortened(text.List(tolerated)))
	}
	if len(loss.Overhead) > 0 {
		parts = append(parts, "its overhead of "+shortened(text.List(loss.Overhead)))
	}
	return text.List(parts)
}

// Tolerated names what a toleration is for, as kubectl writes a taint.
func Tolerated(t corev1.Toleration) string {
	taint := corev1.Taint{Key: t.Key, Value: t.Value, Effect: t.Effect}
	return cmp.Or(taint.ToString(), "every taint")
}
