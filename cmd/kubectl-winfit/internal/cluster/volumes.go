package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/manifest"
	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/workload"
)

// volumes is what is known of PersistentVolumes, their claims and the nodes' CSI drivers.
type volumes struct {
	// boundTo holds the name of each bound claim's volume.
	boundTo map[types.NamespacedName]string
	// exclusive holds the claims that only one node, or one pod, can use at a time.
	exclusive sets.Set[types.NamespacedName]
	byName    map[string]verdict.Volume
	drivers   verdict.Drivers
}

func newVolumes() volumes {
	return volumes{
		boundTo:   map[types.NamespacedName]string{},
		exclusive: sets.New[types.NamespacedName](),
		byName:    map[string]verdict.Volume{},
		drivers:   verdict.Drivers{},
	}
}

// storageObject is the part of a volume, a claim or a CSINode that winfit reads.
type storageObject struct {
	Metadata struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		VolumeName   string                              `json:"volumeName"`
		AccessModes  []corev1.PersistentVolumeAccessMode `json:"accessModes"`
		NodeAffinity corev1.VolumeNodeAffinity           `json:"nodeAffinity"`
		Drivers      []storagev1.CSINodeDriver           `json:"drivers"`

		NFS       *struct{}    `json:"nfs"`
		CSI       volumeSource `json:"csi"`
		Local     volumeSource `json:"local"`
		AWSDisk   volumeSource `json:"awsElasticBlockStore"`
		AzureDisk volumeSource `json:"azureDisk"`
		GCEDisk   volumeSource `json:"gcePersistentDisk"`
		VSphere   volumeSource `json:"vsphereVolume"`
		ISCSI     volumeSource `json:"iscsi"`
	} `json:"spec"`
}

type volumeSource struct {
	Driver     string `json:"driver"`
	FSType     string `json:"fsType"`
	Attributes struct {
		Protocol string `json:"protocol"`
	} `json:"volumeAttributes"`
}

func (v volumes) add(objects []*manifest.Object) error {
	adders := map[schema.GroupKind]func(*storageObject){
		{Kind: "PersistentVolume"}:                    v.addVolume,
		{Kind: "PersistentVolumeClaim"}:               v.addClaim,
		{Group: storagev1.GroupName, Kind: "CSINode"}: v.addDrivers,
	}
	for _, object := range objects {
		add := adders[object.GroupKind()]
		if add == nil {
			continue
		}
		read, err := manifest.Decode[storageObject](object)
		if err != nil {
			return err
		}
		add(read)
	}
	return nil
}

func (v volumes) addVolume(read *storageObject) {
	s := &read.Spec
	v.byName[read.Metadata.Name] = verdict.Volume{
		Name:       read.Metadata.Name,
		Affinity:   s.NodeAffinity.Required,
		Driver:     s.CSI.Driver,
		FileSystem: cmp.Or(s.CSI.FSType, s.Local.FSType, s.AWSDisk.FSType, s.AzureDisk.FSType, s.GCEDisk.FSType, s.VSphere.FSType, s.ISCSI.FSType),
		IsNFS:      cmp.Or(s.NFS != nil, s.CSI.Driver == "nfs.csi.k8s.io", strings.EqualFold(s.CSI.Attributes.Protocol, "nfs")),
	}
}

func (v volumes) addDrivers(read *storageObject) {
	names := sets.New[string]()
	for _, driver := range read.Spec.Drivers {
		names.Insert(driver.Name)
	}
	v.drivers[read.Metadata.Name] = names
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
		volume, isKnown := v.byName[name]
		if !isKnown {
			continue
		}
		if all[claim.Namespace] == nil {
			all[claim.Namespace] = verdict.Volumes{}
		}
		volume.Claim = claim.Name
		all[claim.Namespace][claim.Name] = volume
	}
	return all
}

// readVolumes fetches what the workloads that have claims need, or notes that their volumes go unchecked.
func (s *State) readVolumes(ctx context.Context, workloads []workload.Workload) error {
	const unchecked = "so volumes and their zones are not checked"
	namespaces := namespacesOf(slices.DeleteFunc(slices.Clone(workloads), func(w workload.Workload) bool {
		return len(w.ClaimTemplates) == 0 && len(podspec.Claims(w.Pod)) == 0
	}))
	if len(namespaces) == 0 {
		return nil
	}
	if !s.IsLive() {
		if len(s.volumes.byName) == 0 || len(s.volumes.boundTo) == 0 {
			s.Notes = append(s.Notes, "the --cluster files hold no bound volumes, "+unchecked+"; save them with: kubectl get pv,pvc,csinodes -A -o yaml")
		}
		return nil
	}
	objects, err := s.api.list(ctx, core("persistentvolumes"), "")
	if err := s.tolerate(err, "list PersistentVolumes, "+unchecked); err != nil {
		return err
	}
	drivers, err := s.api.list(ctx, storagev1.SchemeGroupVersion.WithResource("csinodes"), "")
	if err := s.tolerate(err, "list CSINodes, so the drivers of volumes are not checked"); err != nil {
		return err
	}
	objects = append(objects, drivers...)
	for _, namespace := range namespaces {
		claims, err := s.api.list(ctx, core("persistentvolumeclaims"), namespace)
		if err := s.tolerate(err, fmt.Sprintf("list the PersistentVolumeClaims of %q, %s", namespace, unchecked)); err != nil {
			return err
		}
		objects = append(objects, claims...)
	}
	return s.volumes.add(objects)
}
