package policy

import (
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"

	"github.com/winfit/winfit/policy/compiled"
	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/injection"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/v1alpha1"
)

type (
	// Config is a policy with its defaults filled in and its values parsed.
	Config = compiled.Config
	// Answer is what a look-up found for an image, or why it found nothing.
	Answer = podimages.Answer
	// Answers holds an Answer for each image, named as the pod writes it.
	Answers = podimages.Answers
)

// Compile prepares a policy for use. Its error names each field at fault.
func Compile(spec *v1alpha1.PolicySpec) (*Config, error) {
	config := compiled.New(spec)
	if err := config.Invalid(); err != nil {
		return nil, err
	}
	return config, nil
}

// Cluster is a snapshot of a policy, nodes and RuntimeClasses. It is safe for
// concurrent use. Build one when these change, not for each pod.
type Cluster struct {
	*fleet.Index
	// namespace is winfit's own.
	namespace string
	skips     []v1alpha1.WebhookSkip
}

// NewCluster indexes a cluster in which winfit runs in the given namespace.
func NewCluster(config *Config, namespace string, nodes []*corev1.Node, classes []*nodev1.RuntimeClass) *Cluster {
	return &Cluster{Index: fleet.New(config, nodes, classes), namespace: namespace}
}

// WithClasses returns the same cluster with other RuntimeClasses. It does not index the nodes again.
func (c *Cluster) WithClasses(classes []*nodev1.RuntimeClass) *Cluster {
	next := *c
	next.Index = c.Index.WithClasses(classes)
	return &next
}

// WithSkips returns the same cluster, with a webhook that is not called for some pods. Only ExamineUnlessFiltered heeds that.
func (c *Cluster) WithSkips(skips []v1alpha1.WebhookSkip) *Cluster {
	next := *c
	next.skips = skips
	return &next
}

// Undo returns a pod without what winfit wrote into it.
func (c *Cluster) Undo(pod *corev1.Pod) *corev1.Pod { return injection.Undo(pod, c.Index) }
