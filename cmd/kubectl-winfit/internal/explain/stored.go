package explain

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Stored is about a pod that a cluster holds.
type Stored struct {
	// Outcome and Message are what winfit recorded. They are empty if it never saw the pod.
	Outcome v1alpha1.Outcome `json:"outcome"`
	Message string           `json:"message"`
	// Nodes are those that the pod may use as it is.
	Nodes []string `json:"nodes"`
	// NewPod is the judgement of the same pod, if it were created again.
	NewPod cluster.Judgement `json:"newPod"`
}

// PresentNode is about the node that a stored pod is bound to.
type PresentNode struct {
	Name   string `json:"name"`
	CanRun bool   `json:"canRun"`
	Reason string `json:"reason,omitempty"`
}

// judgeStored makes the item's verdict that of its pod as it is.
func (item *Item) judgeStored(snapshot *cluster.Snapshot) {
	pod := item.subject.Stored
	item.judged = new(snapshot.Evaluator(pod.Namespace).EvaluateStored(pod))
	switch why := snapshot.Stranded(pod).(type) {
	case reason.NoNodeTakesIt:
		item.overrule(verdict.WontStart, why)
	case reason.Narrowed:
		item.storedWarning = message.Of(why)
		item.Warnings = append(item.Warnings, item.storedWarning)
	}
	item.Stored = storedOf(pod, item)
	item.PresentNode = presentNodeOf(pod, item.judged)
}

func storedOf(pod *corev1.Pod, item *Item) *Stored {
	return &Stored{
		Outcome: v1alpha1.Outcome(pod.Annotations[v1alpha1.OutcomeAnnotation]), Message: pod.Annotations[v1alpha1.MessageAnnotation],
		Nodes:  verdict.NodeNames(item.judged.Where(verdict.Group.MayUse)),
		NewPod: cluster.JudgementOf(item.next.Verdict, item.next.Reasons...),
	}
}

func presentNodeOf(pod *corev1.Pod, stored *verdict.Result) *PresentNode {
	if pod.Spec.NodeName == "" {
		return nil
	}
	return &PresentNode{Name: pod.Spec.NodeName, CanRun: !stored.Verdict.IsBad(), Reason: message.All(stored.Reasons)}
}
