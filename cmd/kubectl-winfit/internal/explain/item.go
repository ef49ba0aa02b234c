// Package explain says where a workload's pods will run, and why.
package explain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"gomodules.xyz/jsonpatch/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/admission"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/workload"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/v1alpha1"
)

// Report is the output of explain -o json. Scripts read it, so fields may be added but not changed.
type Report struct {
	Items []*Item `json:"items"`
}

// Item is one pod or pod template.
type Item struct {
	cluster.Ref
	Outcome  v1alpha1.Outcome `json:"outcome"`
	Message  string           `json:"message"`
	Allowed  bool             `json:"allowed"`
	Warnings []string         `json:"warnings"`
	// Nodes are the existing nodes that the admitted pod may use.
	Nodes       []string        `json:"nodes"`
	Rule        string          `json:"rule,omitempty"`
	Images      []Image         `json:"images"`
	NodeGroups  []NodeGroup     `json:"nodeGroups"`
	PresentNode *PresentNode    `json:"presentNode,omitempty"`
	Pod         json.RawMessage `json:"pod"`

	fits       bool
	assessment workload.Assessment
	// written is Pod before admission.
	written json.RawMessage
}

// Image is what a container's image holds, or why that is not known.
type Image struct {
	Container string   `json:"container"`
	Image     string   `json:"image"`
	Platforms []string `json:"platforms,omitempty"`
	Error     string   `json:"error,omitempty"`
}

// PresentNode is about the node that a stored pod is bound to.
type PresentNode struct {
	Name   string `json:"name"`
	CanRun bool   `json:"canRun"`
	Reason string `json:"reason,omitempty"`
}

// Fits reports whether every item does.
func (r *Report) Fits() bool {
	return !slices.ContainsFunc(r.Items, func(item *Item) bool { return !item.fits })
}

// Images returns those that Explain needs answers for.
func Images(snapshot *cluster.Snapshot, workloads []*manifest.Workload) cluster.Wanted {
	wanted := cluster.Wanted{}
	for _, w := range workloads {
		wanted.Add(w.Pod, snapshot.Judge(w.Pod.Namespace).Lookups(w.Workload))
		if w.Stored != nil && w.Stored.Spec.NodeName != "" {
			wanted.Add(w.Pod, snapshot.Cluster.Config().Lookups(w.Stored))
		}
	}
	return wanted
}

// Explain judges workloads, in order.
func Explain(snapshot *cluster.Snapshot, workloads []*manifest.Workload) (*Report, error) {
	report := &Report{Items: []*Item{}}
	for _, w := range workloads {
		item, err := explain(snapshot, w)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.Object.Origin, err)
		}
		report.Items = append(report.Items, item)
	}
	return report, nil
}

func explain(snapshot *cluster.Snapshot, w *manifest.Workload) (item *Item, err error) {
	judge := snapshot.Judge(w.Pod.Namespace)
	a := judge.Assess(w.Workload)
	item = &Item{
		Ref:     cluster.Ref{Kind: string(w.Kind), Namespace: w.Pod.Namespace, Name: w.Name},
		Outcome: a.Outcome, Message: cmp.Or(a.Denial, a.Message), Allowed: a.Denial == "",
		Warnings: append([]string{}, a.Warnings...), Nodes: workload.NodeNames(a.Reach), Rule: a.Settings.Rule,
		Images: imagesOf(judge, w.Workload), NodeGroups: nodeGroups(judge, w.Workload, &a),
		fits: a.Fits(), assessment: a,
	}
	if missing := snapshot.MissingClass(a.Pod); missing != "" {
		item.Warnings, item.fits = append(item.Warnings, missing), false
	}
	if w.Stored != nil && w.Stored.Spec.NodeName != "" {
		item.PresentNode = presentNode(judge, w.Stored)
		item.fits = item.fits && item.PresentNode.CanRun
	}
	if item.written, err = writtenPod(w); err == nil {
		item.Pod, err = manifest.Patched(item.written, admission.Patch(w.Pod, a.Pod))
	}
	return item, err
}

// writtenPod returns the template as a pod, with every field that its author wrote.
func writtenPod(w *manifest.Workload) (json.RawMessage, error) {
	pod := struct {
		APIVersion string                     `json:"apiVersion"`
		Kind       string                     `json:"kind"`
		Metadata   map[string]json.RawMessage `json:"metadata"`
		Spec       json.RawMessage            `json:"spec"`
	}{}
	if err := json.Unmarshal(w.Template, &pod); err != nil {
		return nil, err
	}
	pod.APIVersion, pod.Kind = "v1", "Pod"
	if pod.Metadata == nil {
		pod.Metadata = map[string]json.RawMessage{}
	}
	delete(pod.Metadata, "managedFields")
	text, err := json.Marshal(pod)
	if err != nil {
		return nil, err
	}
	operations := []jsonpatch.Operation{jsonpatch.NewOperation("add", "/metadata/namespace", w.Pod.Namespace)}
	if w.Stored != nil && w.Stored.Spec.NodeName != w.Pod.Spec.NodeName {
		operations = append(operations, jsonpatch.NewOperation("remove", "/spec/nodeName", nil))
	}
	return manifest.Patched(text, operations)
}

func imagesOf(judge workload.Judge, w workload.Workload) []Image {
	images := []Image{}
	skipped := judge.Cluster.Examine(w.Pod, judge.NamespaceLabels).Skipped()
	for _, container := range judge.Cluster.Config().Containers(judge.Cluster.Undo(w.Pod), judge.Answers) {
		image := Image{Container: container.Name, Image: container.ImageName}
		if container.Err != nil && !skipped {
			image.Error = container.Err.Error()
		}
		for _, entry := range container.Image.Entries {
			if !slices.Contains(image.Platforms, entry.String()) {
				image.Platforms = append(image.Platforms, entry.String())
			}
		}
		images = append(images, image)
	}
	return images
}

func presentNode(judge workload.Judge, pod *corev1.Pod) *PresentNode {
	present := &PresentNode{Name: pod.Spec.NodeName}
	host, exists := judge.Cluster.Host(present.Name)
	present.Reason = judge.Cluster.Obstacle(pod, host, judge.Answers)
	present.CanRun = exists && present.Reason == ""
	unread := slices.ContainsFunc(judge.Cluster.Config().Containers(pod, judge.Answers), func(c policy.Container) bool { return c.Err != nil })
	if !exists {
		present.Reason = "the node is not in the cluster"
	} else if present.CanRun && unread {
		present.Reason = "as far as its images could be read"
	}
	return present
}
