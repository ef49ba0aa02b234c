package message

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func ofPod(r reason.Reason) string {
	switch r := r.(type) {
	case reason.TwoSystems:
		return fmt.Sprintf("the pod needs %s because of %s, but %s because of %s; remove or correct one of them",
			osName(r.First.OS), osField(r.First), osName(r.Second.OS), osField(r.Second))
	case reason.BadOS:
		return fmt.Sprintf(`%s says %s; write "linux" or "windows"`, osField(r.Required), quoted(string(r.Required.OS)))
	case reason.BadOSSelector:
		return badOSSelector(r)
	case reason.BadBuildSelector:
		return fmt.Sprintf("the nodeSelector's %s is %s, which no node has; "+
			"write it as kubelet does, like %s", corev1.LabelWindowsBuild, quoted(r.Value), r.Like.Version())
	case reason.BadBuildAnnotation:
		return fmt.Sprintf("in the annotation %s, %s is not a Windows build; "+
			"write it like ltsc2022, 2022, 20348 or 10.0.20348", v1alpha1.ImageBuildAnnotation, quoted(r.Value))
	case reason.BadIsolation:
		return fmt.Sprintf(`the annotation %s is %s; write "process", or "hyperv" for Hyper-V`, v1alpha1.IsolationAnnotation, quoted(r.Value))
	case reason.SizeWithoutVM:
		return fmt.Sprintf("the annotation %s asks for a Hyper-V VM, but %s asks for process isolation; "+
			"remove one of them", v1alpha1.SizeAnnotation, v1alpha1.IsolationAnnotation)
	case reason.BadSize:
		return badSize(r)
	case reason.SharesHost:
		return "a HostProcess or hostNetwork pod cannot run in a VM; remove those settings, or the annotation that asks for Hyper-V"
	case reason.PodLevelResources:
		return "a Windows kubelet rejects a pod with pod-level resources; move spec.resources to its containers"
	case reason.Flawed:
		return flaw(r.Flaw)
	case reason.UnknownField:
		return fmt.Sprintf("%s is not a field that winfit knows of Kubernetes, so it may have no effect; "+
			"check its spelling and its indentation", shortened(r.Path))
	case reason.WindowsUnderKnative:
		return "Knative refuses selectors and tolerations by default, and adds a sidecar that is built for Linux, " +
			"so a Windows image is unlikely to start; use a Deployment"
	case reason.NoVMHolds:
		return fmt.Sprintf("the pod needs %s, but the largest VM size, %s, has %s; "+
			"lower its limits, or add a size to the policy", vmSize(r.Need), r.Largest.Name, vmSize(r.Largest))
	case reason.Denied:
		return "its pods will be denied: " + sentence(r.Cause)
	case reason.Marked:
		return r.Words
	case reason.HyperVRequired:
		return RequiresHyperV
	case reason.SelectorClash:
		return fmt.Sprintf("the pod selects %s=%s, against %s, so the API server refuses it; "+
			"remove one of them", shortened(r.Imposed.Key), shortened(r.Own), constraint(r.Imposed))
	case reason.TolerationNotAllowed:
		return fmt.Sprintf("the namespace's tolerationsWhitelist does not allow the toleration for %s, so the API server refuses the pod; "+
			"remove it, or allow it", quoted(r.Key))
	case reason.ClassMissing:
		return fmt.Sprintf("the RuntimeClass %s does not exist, so no pod that names it can start; "+
			"remove runtimeClassName, and winfit will choose", quoted(r.Name))
	case reason.ClassUnknown:
		return fmt.Sprintf("the RuntimeClass %s could not be read, so its handler and its nodes are not known; "+
			"give winfit the cluster's runtimeclasses", quoted(r.Name))
	default:
		return ""
	}
}

func flaw(f podspec.Flaw) string {
	switch f.Kind {
	case podspec.ForbiddenOnWindows:
		return fmt.Sprintf("the API server refuses a pod that sets %s beside spec.os.name windows; remove that field", shortened(f.Where))
	case podspec.WindowsOptionsOnLinux:
		return fmt.Sprintf("the API server refuses the windowsOptions of container %s beside spec.os.name linux; remove one or the other", quoted(f.Where))
	case podspec.HostProcessContradicted:
		return fmt.Sprintf("the API server refuses the pod, since container %s differs from it on hostProcess; set that in one place", quoted(f.Where))
	case podspec.HostProcessWithoutHostNetwork:
		return "the API server refuses a HostProcess pod without hostNetwork; set spec.hostNetwork to true"
	case podspec.HostProcessInSome:
		return fmt.Sprintf("the API server refuses the pod, since container %s is not HostProcess and another is; "+
			"set hostProcess for all or for none", quoted(f.Where))
	case podspec.AdministratorAsNonRoot:
		return fmt.Sprintf("a Windows kubelet refuses container %s, which has runAsNonRoot and the user ContainerAdministrator; "+
			"use ContainerUser", quoted(f.Where))
	default:
		return fmt.Sprintf("Windows cannot mount the nfs volume %s; use an SMB share instead", quoted(f.Where))
	}
}

func osField(required reason.RequiredOS) string {
	return map[reason.OSField]string{
		reason.InAnnotation:  "the annotation " + required.Name,
		reason.InSelector:    "its node selector or affinity on " + corev1.LabelOSStable,
		reason.InClass:       "its class " + quoted(required.Name),
		reason.InSpecOS:      "spec.os",
		reason.InHostProcess: "hostProcess",
		reason.InTakenOver:   "the selector or class that winfit took over",
		reason.InPodLabel:    "its label " + corev1.LabelOSStable,
		reason.InTiedNode:    "its node " + quoted(required.Name),
	}[required.Field]
}

func badOSSelector(r reason.BadOSSelector) string {
	if r.Key != "" {
		return fmt.Sprintf(`the nodeSelector's %s is %s, which no node has; write "linux" or "windows", in lower case`, r.Key, quoted(r.Value))
	}
	return `the pod's node selector and affinity rule out both Linux and Windows nodes; correct what they say of ` +
		corev1.LabelOSStable + `, whose values are "linux" and "windows"`
}

func badSize(r reason.BadSize) string {
	fix := "the policy has no Hyper-V sizes; remove the annotation, or add hyperV.sizes"
	if len(r.Sizes) > 0 {
		fix = "the policy's Hyper-V sizes are " + text.List(r.Sizes) + "; name one of them"
	}
	return fmt.Sprintf("the annotation %s is %s, but %s", v1alpha1.SizeAnnotation, quoted(r.Value), fix)
}
