package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/workload"
)

// volumes is what is known of PersistentVolumes and their claims.
type volumes struct {
	// boundTo holds the name of each bound claim's volume.
	boundTo map[types.NamespacedName]string
	// exclusive holds the claims that only one node, or one pod, can use at a time.
	exclusive sets.Set[types.NamespacedName]
	// affinity is nil for a volume that every node reaches.
	affinity map[string]*corev1.NodeSelector
}

func newVolumes() volumes {
	return volumes{
		boundTo:   map[types.NamespacedName]string{},
		exclusive: sets.New[types.NamespacedName](),
		affinity:  map[string]*corev1.NodeSelector{},
	}
}

// storageObject is the part of a volume or a claim that winfit reads.
type storageObject struct {
	Metadata struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		VolumeName   string                              `json:"volumeName"`
		AccessModes  []corev1.PersistentVolumeAccessMode `json:"accessModes"`
		NodeAffinity corev1.VolumeNodeAffinity           `json:"nodeAffinity"`
	} `json:"spec"`
}

func (v volumes) add(objects []*manifest.Object) error {
	for _, object := range objects {
		isClaim := object.GroupKind() == schema.GroupKind{Kind: "PersistentVolumeClaim"}
		if !isClaim && object.GroupKind() != (schema.GroupKind{Kind: "PersistentVolume"}) {
			continue
		}
		switch read, err := manifest.Decode[storageObject](object); {
		case err != nil:
			return err
		case !isClaim:
			v.affinity[read.Metadata.Name] = read.Spec.NodeAffinity.Required
		default:
			v.addClaim(read)
		}
	}
	return nil
}

func (v volumes) addClaim(read *storageObject) {
	claim := types.NamespacedName{Namespace: cmp.Or(read.Metadata.Namespace, metav1.NamespaceDefault), Name: read.Metadata.Name}
	if read.Spec.VolumeName != "" {
		v.boundTo[claim] = read.Spec.VolumeName
	}
	modes := sets.New(read.Spec.AccessModes...)
	if modes.HasAny(corev1.ReadWriteOnce, corev1.ReadWriteOncePod) && !modes.Has(corev1.ReadWriteMany) {
		v.exclusive.Insert(claim)
	}
}

// ExclusiveClaim returns a claim of a pod that no pod on another node could use beside it, or "".
func (s *State) ExclusiveClaim(pod *corev1.Pod) string {
	for _, claim := range podspec.Claims(pod) {
		if s.volumes.exclusive.Has(types.NamespacedName{Namespace: pod.Namespace, Name: claim}) {
			return claim
		}
	}
	return ""
}

func (v volumes) byNamespace() map[string]verdict.Volumes {
	all := map[string]verdict.Volumes{}
	for claim, name := range v.boundTo {
		if v.affinity[name] == nil {
			continue
		}
		if all[claim.Namespace] == nil {
			all[claim.Namespace] = verdict.Volumes{}
		}
		all[claim.Namespace][claim.Name] = verdict.Volume{Claim: claim.Name, Name: name, Affinity: v.affinity[name]}
	}
	return all
}

// readVolumes fetches what the workloads that have claims need, or notes that their zones go unchecked.
func (s *State) readVolumes(ctx context.Context, workloads []workload.Workload) error {
	const unchecked = "so the zones of volumes are not checked"
	namespaces := namespacesOf(slices.DeleteFunc(slices.Clone(workloads), func(w workload.Workload) bool {
		return len(w.ClaimTemplates) == 0 && len(podspec.Claims(w.Pod)) == 0
	}))
	if len(namespaces) == 0 {
		return nil
	}
	if !s.IsLive() {
		if len(s.volumes.affinity) == 0 || len(s.volumes.boundTo) == 0 {
			s.Notes = append(s.Notes, "the --cluster files hold no bound volumes, "+unchecked+"; save them with: kubectl get pv,pvc -A -o yaml")
		}
		return nil
	}
	objects, err := s.api.list(ctx, core("persistentvolumes"), "")
	if err := s.tolerate(err, "list PersistentVolumes, "+unchecked); err != nil {
		return err
	}
	for _, namespace := range namespaces {
		claims, err := s.api.list(ctx, core("persistentvolumeclaims"), namespace)
		if err := s.tolerate(err, fmt.Sprintf("list the PersistentVolumeClaims of %q, %s", namespace, unchecked)); err != nil {
			return err
		}
		objects = append(objects, claims...)
	}
	return s.volumes.add(objects)
}
