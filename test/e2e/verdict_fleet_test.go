package e2e

import (
	"fmt"
	"math/rand/v2"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/simnode"
)

// privateImage is one that the nodes can pull, and winfit cannot read.
const privateImage = "private/app:1"

type drawer struct {
	*env
	random *rand.Rand
}

func pick[T any](d drawer, values ...T) T { return values[d.random.IntN(len(values))] }

// fleet has a node of each platform and a few more. Its labels are a user's, not kubelet's.
func (d drawer) fleet() {
	builds := []string{"", simnode.WS2019, simnode.WS2022, simnode.WS2025}
	for i, build := range append(builds, "", pick(d, builds...), pick(d, builds...)) {
		node := simnode.Node{Name: fmt.Sprint("node-", i), Build: build}
		if taint := pick(d, "", "", "os", "os", "dedicated"); i > 0 && (taint == "dedicated" || taint == "os" && build != "") {
			node.Taints = []corev1.Taint{{Key: taint, Value: "windows", Effect: corev1.TaintEffectNoSchedule}}
		}
		d.join(node)
		d.editNode(node.Name, func(node *corev1.Node) {
			node.Labels["pool"], node.Labels[corev1.LabelTopologyZone] = pick(d, "a", "b"), pick(d, "east", "west")
		})
	}
	d.kubectl("cordon", fmt.Sprint("node-", 1+d.random.IntN(6)))
	for _, class := range []string{
		`{metadata: {name: house-2019}, scheduling: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.17763}, tolerations: [{key: os, operator: Exists}]}}`,
		`{metadata: {name: house-any}, scheduling: {nodeSelector: {kubernetes.io/os: windows}}}`,
	} {
		d.create(fixture.Overlay(&nodev1.RuntimeClass{Handler: "runhcs-wcow-process"}, class))
	}
	d.must(d.CreateNamespace(d.t.Context(), metav1.NamespaceSystem, nil))
	d.must(d.CreateNamespace(d.t.Context(), "pooled", nil))
	d.kubectl("annotate", "namespace", "pooled", "scheduler.alpha.kubernetes.io/node-selector=pool=a")
}

// workload returns one, after the volumes that it needs.
func (d drawer) workload(name string) []client.Object {
	images := []string{pick(d, linuxImage, linuxImage, image2019, single2019, image2022, image2022, image2025, imageForAll, imageForAll, privateImage)}
	if d.random.IntN(6) == 0 {
		images = append(images, pick(d, imageForAll, imageForAll, image2022, linuxImage))
	}
	selector, template := templateOf(name, "", images...)
	for range d.random.IntN(3) {
		fixture.Overlay(&template, pick(d,
			`spec: {nodeSelector: {pool: a}}`, `spec: {nodeSelector: {pool: gpu}}`, `spec: {nodeSelector: {kubernetes.io/os: windows}}`, `spec: {nodeSelector: {kubernetes.io/os: linux}}`,
			`spec: {nodeSelector: {node.kubernetes.io/windows-build: 10.0.20348}}`, `spec: {runtimeClassName: house-2019}`, `spec: {runtimeClassName: house-any}`,
			`spec: {runtimeClassName: absent}`, `spec: {tolerations: [{key: dedicated, operator: Exists}]}`, `spec: {tolerations: [{operator: Exists}]}`,
			`spec: {`+fixture.Required(`{matchExpressions: [{key: pool, operator: NotIn, values: [a]}]}`)+`}`, `spec: {initContainers: [{name: i, image: `+imageForAll+`, resources: {limits: {cpu: 17}}}]}`,
		))
	}
	meta := metav1.ObjectMeta{Name: name, Namespace: pick(d, namespace, namespace, namespace, metav1.NamespaceSystem, "pooled")}
	switch d.random.IntN(8) {
	case 0:
		return []client.Object{&appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}}}
	case 1, 2:
		claim := fixture.Overlay(&corev1.PersistentVolumeClaim{}, `{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
		set := &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Selector: selector, Template: template, Replicas: new(int32(2)), PodManagementPolicy: appsv1.ParallelPodManagement, VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*claim},
		}}
		return append(append(d.disk(claim, set, 0), d.disk(claim, set, 1)...), set)
	default:
		return []client.Object{&appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template, Replicas: new(int32(2))}}}
	}
}

// disk returns a zonal volume and a replica's claim, bound as the volume controller would leave them.
func (d drawer) disk(template *corev1.PersistentVolumeClaim, set *appsv1.StatefulSet, ordinal int) []client.Object {
	claim := template.DeepCopy()
	claim.Namespace, claim.Name = set.Namespace, fmt.Sprint("data-", set.Name, "-", ordinal)
	claim.Spec.VolumeName, claim.Annotations = claim.Name, map[string]string{"pv.kubernetes.io/bind-completed": "yes"}
	volume := fixture.Overlay(&corev1.PersistentVolume{}, `{metadata: {name: `+claim.Name+`}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, local: {path: /disk},
	  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [`+pick(d, "east", "west")+`]}]}]}}}}`)
	return []client.Object{volume, claim}
}
