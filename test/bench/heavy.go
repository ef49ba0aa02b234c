package main

import (
	"context"
	"fmt"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/policy/podspec"
)

const heavyNodes = 500

// heavyShapes each grow a pod towards the 3 MiB that an API server takes, or to just under one of winfit's limits.
func heavyShapes() []func(*corev1.PodSpec) {
	keys := func(count int) func(*corev1.PodSpec) {
		return func(spec *corev1.PodSpec) {
			spec.NodeSelector = map[string]string{}
			for i := range count {
				spec.NodeSelector[fmt.Sprint("k", i)] = "v"
			}
		}
	}
	containers := func(count, mounts int) func(*corev1.PodSpec) {
		return func(spec *corev1.PodSpec) {
			spec.Volumes = []corev1.Volume{{Name: "v"}}
			for i := range count {
				container := corev1.Container{Name: fmt.Sprint("c", i), Image: imageName}
				for k := range mounts {
					container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "v", MountPath: fmt.Sprint("/", k)})
				}
				spec.Containers = append(spec.Containers, container)
			}
		}
	}
	return []func(*corev1.PodSpec){keys(200_000), keys(10_000), keys(950), containers(90, 0), containers(990, 0), containers(90, 300)}
}

// heavyPod names every node, so that each is a group of its own.
func heavyPod(shape func(*corev1.PodSpec)) *corev1.Pod {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: imageName}}}}
	pod.ObjectMeta = metav1.ObjectMeta{Namespace: neighbour, Name: "heavy", Labels: map[string]string{"app": "heavy"}}
	hostnames := corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn}
	for i := range heavyNodes {
		hostnames.Values = append(hostnames.Values, nodeName(i))
	}
	podspec.Narrow(pod, []corev1.NodeSelectorRequirement{hostnames})
	shape(&pod.Spec)
	return pod
}

// heavyObjects sends each shape as a pod, a Deployment and a DaemonSet, three at once.
func (b *bench) heavyObjects(ctx context.Context, s *site) error {
	var configuration registrationv1.ValidatingWebhookConfiguration
	if err := s.Client.Get(ctx, client.ObjectKey{Name: "winfit"}, &configuration); err != nil {
		return err
	}
	// An object that winfit did not answer for must not pass for a cheap one.
	hook := &configuration.Webhooks[0]
	hook.ClientConfig.CABundle = b.caBundle
	hook.FailurePolicy = new(registrationv1.Fail)
	if err := s.Client.Update(ctx, &configuration); err != nil {
		return err
	}
	for _, shape := range heavyShapes() {
		pod := heavyPod(shape)
		selector := &metav1.LabelSelector{MatchLabels: pod.Labels}
		template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec}
		for _, object := range []client.Object{
			pod,
			&appsv1.Deployment{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DeploymentSpec{Selector: selector, Template: template}},
			&appsv1.DaemonSet{ObjectMeta: pod.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}},
		} {
			err := inParallel(ctx, 3, 3, func(ctx context.Context, _ int) error {
				return s.Client.Create(ctx, object.DeepCopyObject().(client.Object), client.DryRunAll)
			})
			if err != nil {
				return fmt.Errorf("a heavy %T: %w", object, err)
			}
		}
	}
	_, peak, err := residentMiB(s.manager.PID())
	b.report.amount("Resident MiB at its peak, for the heaviest objects three at once", peak, 128, fmt.Sprint("on ", heavyNodes, " nodes"))
	return err
}
