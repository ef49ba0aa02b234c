package main

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kwokv1alpha1 "sigs.k8s.io/karpenter/kwok/apis/v1alpha1"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// cloud is Karpenter's own kwok provider, made to behave as the one for EKS: a
// node's OS and build follow its node class, and the node drifts when that changes.
// A node class names its build in the build label, and has none for Linux.
type cloud struct {
	*kwok.CloudProvider
	api     client.Client
	byBuild map[string][]*cloudprovider.InstanceType
}

func newCloud(ctx context.Context, api client.Client) *cloud {
	c := &cloud{api: api, byBuild: map[string][]*cloudprovider.InstanceType{}}
	var all []*cloudprovider.InstanceType
	// Older builds and arm64 are cheaper, so a pod that does not rule them out gets them.
	for i, build := range []string{"", "10.0.17763", "10.0.20348", "10.0.26100"} {
		for _, cpus := range []int64{2, 8} {
			price := float64(cpus) * (1 + float64(i)/10)
			c.byBuild[build] = append(c.byBuild[build], machine(build, "amd64", cpus, price))
			if build == "" {
				c.byBuild[build] = append(c.byBuild[build], machine(build, "arm64", cpus, price/2))
			}
		}
		all = slices.Concat(all, c.byBuild[build])
	}
	c.CloudProvider = kwok.NewCloudProvider(ctx, api, all)
	return c
}

func machine(build, arch string, cpus int64, price float64) *cloudprovider.InstanceType {
	is := func(key, value string) *scheduling.Requirement {
		return scheduling.NewRequirement(key, corev1.NodeSelectorOpIn, value)
	}
	os, buildIs := "windows", is(corev1.LabelWindowsBuild, build)
	if build == "" {
		os, buildIs = "linux", scheduling.NewRequirement(corev1.LabelWindowsBuild, corev1.NodeSelectorOpDoesNotExist)
	}
	name := fmt.Sprintf("%s%s-%s-%dcpu", os, build, arch, cpus)
	where := []*scheduling.Requirement{is(corev1.LabelTopologyZone, "a"), is(v1.CapacityTypeLabelKey, v1.CapacityTypeOnDemand)}
	return &cloudprovider.InstanceType{
		Name:         name,
		Requirements: scheduling.NewRequirements(append(where, is(corev1.LabelInstanceTypeStable, name), is(corev1.LabelOSStable, os), is(corev1.LabelArchStable, arch), buildIs)...),
		Offerings:    cloudprovider.Offerings{{Requirements: scheduling.NewRequirements(where...), Price: price, Available: true}},
		Capacity: corev1.ResourceList{
			corev1.ResourceCPU: *resource.NewQuantity(cpus, resource.DecimalSI), corev1.ResourceMemory: resource.MustParse("16Gi"), corev1.ResourcePods: resource.MustParse("110"),
		},
		Overhead: &cloudprovider.InstanceTypeOverhead{},
	}
}

func (c *cloud) buildOf(ctx context.Context, reference *v1.NodeClassReference) (string, error) {
	var class kwokv1alpha1.KWOKNodeClass
	err := c.api.Get(ctx, client.ObjectKey{Name: reference.Name}, &class)
	return class.Labels[corev1.LabelWindowsBuild], err
}

func (c *cloud) GetInstanceTypes(ctx context.Context, pool *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	build, err := c.buildOf(ctx, pool.Spec.Template.Spec.NodeClassRef)
	return c.byBuild[build], err
}

// Create reports the machine's whole capacity, which a pool's limits count. kwok reports what was requested.
func (c *cloud) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	created, err := c.CloudProvider.Create(ctx, claim)
	if err == nil {
		created.Status.Capacity = created.Status.Allocatable
	}
	return created, err
}

func (c *cloud) IsDrifted(ctx context.Context, claim *v1.NodeClaim) (cloudprovider.DriftReason, error) {
	build, err := c.buildOf(ctx, claim.Spec.NodeClassRef)
	if err != nil || build == claim.Labels[corev1.LabelWindowsBuild] {
		return "", err
	}
	return "BuildChanged", nil
}
