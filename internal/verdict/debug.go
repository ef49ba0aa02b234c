package verdict

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/reason"
)

// DebugFailures takes a bound pod with its new ephemeral containers in place of its own, and says why its node cannot start them.
func (e Evaluator) DebugFailures(pod *corev1.Pod) (reasons []reason.Reason) {
	for _, g := range e.evaluateBound(pod).Groups {
		if mismatch, ok := g.Fault.(reason.Mismatch); ok {
			reasons = append(reasons, reason.DebugMismatch{Mismatch: mismatch})
		}
	}
	return reasons
}
