package cluster

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
)

// nodeFields leaves out the bulk of a node that winfit never reads: its managed fields, and most of its images.
type nodeFields struct {
	Spec     corev1.NodeSpec `json:"spec"`
	Metadata struct {
		metav1.ObjectMeta
		ManagedFields unread `json:"managedFields"`
	} `json:"metadata"`
	Status struct {
		corev1.NodeStatus
		Images pauseImages `json:"images"`
	} `json:"status"`
}

func (n *nodeFields) GetName() string { return n.Metadata.Name }

type unread struct{}

func (*unread) UnmarshalJSON([]byte) error { return nil }

// pauseImages keeps only those that may be the pause image, which doctor checks.
type pauseImages []corev1.ContainerImage

func (p *pauseImages) UnmarshalJSON(text []byte) error {
	var all []corev1.ContainerImage
	err := json.Unmarshal(text, &all)
	for _, image := range all {
		if slices.ContainsFunc(image.Names, func(name string) bool { return strings.Contains(name, "pause") }) {
			*p = append(*p, image)
		}
	}
	return err
}

func nodesIn(objects []*manifest.Object) ([]*corev1.Node, error) {
	read, err := decodeAll[nodeFields](nil, objects, schema.GroupKind{Kind: "Node"})
	nodes := make([]*corev1.Node, len(read))
	for i, n := range read {
		nodes[i] = &corev1.Node{ObjectMeta: n.Metadata.ObjectMeta, Spec: n.Spec, Status: n.Status.NodeStatus}
		nodes[i].Status.Images = n.Status.Images
	}
	return nodes, err
}
