// Package podfields holds the parts of a pod that winfit reads. Decoding only these
// is several times cheaper than decoding a pod, and fields that winfit has no
// use for cannot make it fail.
package podfields

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/winfit/winfit/policy/podspec"
)

// Pod is a pod or a pod template, as JSON.
type Pod struct {
	Metadata Metadata `json:"metadata"`
	Spec     spec     `json:"spec"`
}

// Metadata is that of a pod or of its owner.
type Metadata struct {
	Name            string                  `json:"name"`
	GenerateName    string                  `json:"generateName"`
	Namespace       string                  `json:"namespace"`
	Labels          map[string]string       `json:"labels"`
	Annotations     map[string]string       `json:"annotations"`
	OwnerReferences []metav1.OwnerReference `json:"ownerReferences"`
}

type spec struct {
	InitContainers        []container                   `json:"initContainers"`
	Containers            []container                   `json:"containers"`
	EphemeralContainers   []container                   `json:"ephemeralContainers"`
	NodeName              string                        `json:"nodeName"`
	NodeSelector          map[string]string             `json:"nodeSelector"`
	Affinity              *corev1.Affinity              `json:"affinity"`
	Tolerations           []corev1.Toleration           `json:"tolerations"`
	RuntimeClassName      *string                       `json:"runtimeClassName"`
	Overhead              corev1.ResourceList           `json:"overhead"`
	SchedulingGates       []corev1.PodSchedulingGate    `json:"schedulingGates"`
	OS                    *corev1.PodOS                 `json:"os"`
	HostNetwork           bool                          `json:"hostNetwork"`
	HostPID               bool                          `json:"hostPID"`
	HostIPC               bool                          `json:"hostIPC"`
	HostUsers             *bool                         `json:"hostUsers"`
	ShareProcessNamespace *bool                         `json:"shareProcessNamespace"`
	Resources             *corev1.ResourceRequirements  `json:"resources"`
	SecurityContext       *corev1.PodSecurityContext    `json:"securityContext"`
	Volumes               []volume                      `json:"volumes"`
	ImagePullSecrets      []corev1.LocalObjectReference `json:"imagePullSecrets"`
	ServiceAccountName    string                        `json:"serviceAccountName"`
	ServiceAccount        string                        `json:"serviceAccount"`
}

type container struct {
	Name            string                         `json:"name"`
	Image           string                         `json:"image"`
	ImagePullPolicy corev1.PullPolicy              `json:"imagePullPolicy"`
	RestartPolicy   *corev1.ContainerRestartPolicy `json:"restartPolicy"`
	Resources       corev1.ResourceRequirements    `json:"resources"`
	SecurityContext *corev1.SecurityContext        `json:"securityContext"`
	// Command is an array, so that the decoder drops all but the program.
	Command      [1]string `json:"command"`
	WorkingDir   string    `json:"workingDir"`
	VolumeMounts []mount   `json:"volumeMounts"`
}

type mount struct {
	MountPath string `json:"mountPath"`
}

type volume struct {
	Name     string                    `json:"name"`
	NFS      *struct{}                 `json:"nfs"`
	Image    *corev1.ImageVolumeSource `json:"image"`
	HostPath struct {
		Path string `json:"path"`
	} `json:"hostPath"`
	Claim struct {
		Name string `json:"claimName"`
	} `json:"persistentVolumeClaim"`
}

const most = 1000

// ErrTooLarge is for a pod with too many of something.
var ErrTooLarge = fmt.Errorf("the pod is over winfit's limit of %d containers, tolerations or node affinity terms; "+
	"give it a RuntimeClass or selectors of its own", most)

// Core returns the same fields in Kubernetes' own type, or an error for a pod
// so large that its decision and its patch would take too much memory.
func (p *Pod) Core() (*corev1.Pod, error) {
	m := &p.Metadata
	s := &p.Spec
	terms := len(podspec.RequiredTerms(&corev1.Pod{Spec: corev1.PodSpec{Affinity: s.Affinity}}))
	if max(len(s.InitContainers)+len(s.Containers)+len(s.EphemeralContainers), len(s.Tolerations), terms) > most {
		return nil, ErrTooLarge
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name: m.Name, GenerateName: m.GenerateName, Namespace: m.Namespace,
			Labels: m.Labels, Annotations: m.Annotations, OwnerReferences: m.OwnerReferences,
		},
		Spec: corev1.PodSpec{
			InitContainers: coreContainers(s.InitContainers), Containers: coreContainers(s.Containers),
			NodeName: s.NodeName, NodeSelector: s.NodeSelector, Affinity: s.Affinity, Tolerations: s.Tolerations,
			RuntimeClassName: s.RuntimeClassName, Overhead: s.Overhead, OS: s.OS, SchedulingGates: s.SchedulingGates,
			HostNetwork: s.HostNetwork, HostPID: s.HostPID, HostIPC: s.HostIPC, HostUsers: s.HostUsers,
			ShareProcessNamespace: s.ShareProcessNamespace, Resources: s.Resources, SecurityContext: s.SecurityContext,
			Volumes:          coreVolumes(s.Volumes),
			ImagePullSecrets: s.ImagePullSecrets, ServiceAccountName: s.ServiceAccountName, DeprecatedServiceAccount: s.ServiceAccount,
		},
	}, nil
}

// EphemeralContainers returns those that kubectl debug has added, which Core leaves out.
func (p *Pod) EphemeralContainers() []corev1.Container {
	return coreContainers(p.Spec.EphemeralContainers)
}

func coreContainers(containers []container) []corev1.Container {
	if containers == nil {
		return nil
	}
	core := make([]corev1.Container, len(containers))
	for i, c := range containers {
		core[i] = c.core()
	}
	return core
}

func (c container) core() corev1.Container {
	core := corev1.Container{
		Name: c.Name, Image: c.Image, ImagePullPolicy: c.ImagePullPolicy, WorkingDir: c.WorkingDir,
		RestartPolicy: c.RestartPolicy, Resources: c.Resources, SecurityContext: c.SecurityContext,
	}
	if program := c.Command[0]; program != "" {
		core.Command = []string{program}
	}
	for _, m := range c.VolumeMounts {
		core.VolumeMounts = append(core.VolumeMounts, corev1.VolumeMount{MountPath: m.MountPath})
	}
	return core
}

func bearsOnNode(v corev1.VolumeSource) bool {
	return cmp.Or(v.PersistentVolumeClaim != nil, v.HostPath != nil, v.NFS != nil, v.Image != nil)
}

func coreVolumes(volumes []volume) (core []corev1.Volume) {
	for _, v := range volumes {
		source := corev1.VolumeSource{Image: v.Image}
		if v.HostPath.Path != "" {
			source.HostPath = &corev1.HostPathVolumeSource{Path: v.HostPath.Path}
		}
		if v.Claim.Name != "" {
			source.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: v.Claim.Name}
		}
		if v.NFS != nil {
			source.NFS = &corev1.NFSVolumeSource{}
		}
		if !bearsOnNode(source) {
			continue
		}
		core = append(core, corev1.Volume{Name: v.Name, VolumeSource: source})
	}
	return core
}
