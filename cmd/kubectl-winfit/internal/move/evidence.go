package move

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/terminal"
)

const (
	logLines = 20
	logBytes = 64 << 10
	// evidenceTimeout keeps a kubelet that does not answer from delaying a put-back for long.
	evidenceTimeout = 10 * time.Second
	// refusalPatience is how long a workload must lack pods before each dry run.
	refusalPatience = 3 * time.Second
)

// printEvidence runs before the put-back, which deletes the pod.
func (j *job) printEvidence(ctx context.Context, evidence rollout.Evidence) {
	var event, log string
	if evidence.Pod != nil {
		ctx, cancel := context.WithTimeout(ctx, evidenceTimeout)
		defer cancel()
		event = j.lastWarning(ctx, evidence.Pod)
		log = j.logOf(ctx, evidence)
	}
	j.print(func(out *terminal.Writer) {
		out.Toned(terminal.Bad, nameOf(j.item.Ref)+": failed: "+evidence.String())
		if event != "" {
			out.Linef("  Its last warning: %s", event)
		}
		if log != "" {
			out.Linef("  The end of its log:")
			out.Block("    ", log)
		}
	})
}

// lastWarning returns "" if the pod has none, or the user may not read them.
func (j *job) lastWarning(ctx context.Context, pod *corev1.Pod) string {
	selector := fields.Set{"involvedObject.uid": string(pod.UID), "type": corev1.EventTypeWarning}
	events, err := j.API.CoreV1().Events(pod.Namespace).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
	if err != nil || len(events.Items) == 0 {
		return ""
	}
	last := slices.MaxFunc(events.Items, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	return last.Reason + ": " + last.Message
}

// logOf returns "" if there is none, or the user may not read it.
func (j *job) logOf(ctx context.Context, evidence rollout.Evidence) string {
	container := evidence.Container()
	options := &corev1.PodLogOptions{
		Container: container.Name, TailLines: new(int64(logLines)), LimitBytes: new(int64(logBytes)),
		// It is the run before that ended badly.
		Previous: container.RestartCount > 0 && container.State.Terminated == nil,
	}
	log, err := j.API.CoreV1().Pods(evidence.Pod.Namespace).GetLogs(evidence.Pod.Name, options).DoRaw(ctx)
	if err != nil {
		return ""
	}
	return strings.ReplaceAll(string(log), "\r\n", "\n")
}

// refusalCheck finds out by a dry run whether the API server refuses a workload's pods.
type refusalCheck struct {
	job *job
	// since is when the workload began to lack pods, or was last tried.
	since   time.Time
	refusal string
}

// look returns a failure if the pods are refused, and else the finding as it is.
func (c *refusalCheck) look(ctx context.Context, v view, now time.Time, found finding) finding {
	switch {
	case !v.workload.MayBeRefused(rollout.Current(v.workload.Kind, v.pods)):
		*c = refusalCheck{job: c.job}
	case c.since.IsZero():
		c.since = now
	case now.Sub(c.since) >= refusalPatience:
		c.since = now
		if _, refusal := dryRunMarked(ctx, c.job.API, v.workload, c.job.request.target.Build); refusal != nil && refusal.IsLasting {
			c.refusal = refusal.Words
		}
	}
	if c.refusal == "" {
		return found
	}
	return finding{ending: failed, evidence: rollout.Evidence{Cause: rollout.Refused, Words: c.refusal}}
}
