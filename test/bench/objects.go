package main

import (
	"fmt"

	"github.com/opencontainers/go-digest"
	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/simnode"
)

const (
	pools = 20
	// The image runs on two of the cluster's builds, which takes winfit's longest patch.
	imagePath = "apps/shop:7"
	imageName = "registry.example.com/" + imagePath
)

// realisticPod is about 4.5 KB once the API server has defaulted it and added its managed fields.
func realisticPod() *corev1.Pod {
	return fixture.Overlay(&corev1.Pod{}, `
metadata:
  generateName: shop-7d4b9c6f8-
  labels: {app.kubernetes.io/name: shop, app.kubernetes.io/version: "7", pod-template-hash: 7d4b9c6f8}
  annotations: {prometheus.io/scrape: "true", checksum/config: 4a72dc20833048df3b4d54620f48ac31a9498e6a}
spec:
  containers:
    - name: web
      image: `+imageName+`
      ports: [{name: http, containerPort: 8080}]
      env:
        - {name: ASPNETCORE_URLS, value: "http://+:8080"}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: shop-db, key: password}}}
      resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {cpu: "2", memory: 2Gi}}
      readinessProbe: {httpGet: {path: /ready, port: http}}
      livenessProbe: {httpGet: {path: /live, port: http}, initialDelaySeconds: 60}
      volumeMounts: [{name: config, mountPath: 'C:\config'}]
  volumes: [{name: config, configMap: {name: shop}}]`)
}

func nodeName(i int) string { return fmt.Sprintf("node-%05d", i) }

func poolName(i int) string { return fmt.Sprint("pool-", i%pools) }

// realisticNode has a cloud's labels, and 50 images in its status.
func realisticNode(i int) *corev1.Node {
	n := simnode.Node{Name: nodeName(i), Build: []string{"", simnode.WS2019, simnode.WS2022, simnode.WS2025}[i%4], Labels: map[string]string{
		"pool": poolName(i), "beta.kubernetes.io/arch": "amd64", corev1.LabelInstanceTypeStable: fmt.Sprint("d", i%pools, "s-v5"),
		corev1.LabelTopologyRegion: "north", corev1.LabelTopologyZone: fmt.Sprint("north-", i%3), "cloud.example.com/cluster": "production-north-windows",
		"cloud.example.com/node-image-version": "containerd-2026.10.14", "cloud.example.com/mode": "user", "cloud.example.com/storage-tier": "premium",
		"cloud.example.com/instance-id": fmt.Sprintf("i-%017x", i), "topology.disk.csi.example.com/zone": fmt.Sprint("north-", i%3),
	}}
	if n.Build != "" {
		n.Taints = []corev1.Taint{{Key: "os", Value: "windows", Effect: corev1.TaintEffectNoSchedule}}
	}
	node := n.Object()
	node.Annotations = map[string]string{"node.alpha.kubernetes.io/ttl": "0", "csi.volume.kubernetes.io/nodeid": `{"disk.csi.example.com":"` + node.Name + `"}`}
	for _, kind := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure} {
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{Type: kind, Status: corev1.ConditionFalse, Message: "kubelet has no " + string(kind)})
	}
	for k := range 50 {
		repository := fmt.Sprint("registry.example.com/platform/service-", k)
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{repository + "@" + digest.FromString(repository).String(), repository + ":v1.2.3"}, SizeBytes: 1 << 30,
		})
	}
	return node
}
