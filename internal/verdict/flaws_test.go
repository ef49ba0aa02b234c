package verdict_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/workload"
	. "github.com/winfit/winfit/test/support/fixture"
)

func TestAPodThatBreaksARuleWontStart(t *testing.T) {
	const (
		hostProcess = "securityContext: {windowsOptions: {hostProcess: true}}"
		admin       = "securityContext: {windowsOptions: {runAsUserName: containeradministrator}}"
		nfs         = "volumes: [{name: share, nfs: {server: a, path: /}}]"
	)
	broken := func(spec, says string) situation {
		pod := Pod("spec: {"+spec+"}", "index:2022", "index:2022")
		return situation{nodes: mixed(), pod: pod, verdict: verdict.WontStart, codes: codes{reason.CodeInvalidPod}, says: words{says}}
	}
	fine := func(spec, image string) situation {
		return situation{nodes: mixed(), pod: Pod("spec: {"+spec+"}", image), verdict: verdict.Starts}
	}
	check(t, map[string]situation{
		"a field that spec.os forbids":     broken("os: {name: windows}, securityContext: {runAsUser: 1}", "runAsUser"),
		"the same without spec.os":         fine("securityContext: {runAsUser: 1}", "index:2022"),
		"HostProcess without hostNetwork":  broken(hostProcess, "hostNetwork"),
		"HostProcess in one container":     broken("hostNetwork: true, containers: [{"+hostProcess+"}, {}]", `container "b"`),
		"HostProcess against its pod":      broken("hostNetwork: true, securityContext: {windowsOptions: {hostProcess: false}}, containers: [{"+hostProcess+"}, {}]", "differs"),
		"Windows options on Linux":         broken("os: {name: linux}, "+admin, "windowsOptions"),
		"HostProcess as it should be":      fine("hostNetwork: true, "+hostProcess, "index:2022"),
		"an administrator who is not root": broken("securityContext: {runAsNonRoot: true}, containers: [{"+admin+"}, {}]", "ContainerUser"),
		"one who may be":                   fine(admin, "index:2022"),
		"NFS on Windows":                   broken(nfs, `"share"`),
		"NFS on Linux":                     fine(nfs, "index:linux"),
	})
}

func TestWhatAVolumeNeedsOfANode(t *testing.T) {
	const mounts = `spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}`
	bound := func(volume verdict.Volume) verdict.Volumes {
		volume.Claim, volume.Name = "data", "disk"
		return verdict.Volumes{"data": volume}
	}
	pod, csi := Pod(mounts, "index:2022"), bound(verdict.Volume{Driver: "disk.example.com"})
	has, lacks := sets.New("disk.example.com"), sets.New("other")
	missing := codes{reason.CodeDriverMissing}
	mounting := func(image string) string { return "spec: {volumes: [{name: v, image: {reference: '" + image + "'}}]}" }
	check(t, map[string]situation{
		"its driver":             {nodes: mixed(), pod: pod, volumes: csi, drivers: verdict.Drivers{"2022": has}, verdict: verdict.Starts},
		"a node with no CSINode": {nodes: mixed(), pod: pod, volumes: csi, drivers: verdict.Drivers{"2019": lacks}, verdict: verdict.Starts},
		"a node that lacks it":   {nodes: mixed(), pod: pod, volumes: csi, drivers: verdict.Drivers{"2022": lacks}, verdict: verdict.WontStart, codes: missing},
		"one of two that does": {
			nodes: NodesOf("2022-a", "2022-b"), pod: pod, volumes: csi, drivers: verdict.Drivers{"2022-a": has, "2022-b": lacks},
			verdict: verdict.MayNotStart, codes: missing, says: words{"2022-b"},
		},
		"NFS":                 {nodes: mixed(), pod: pod, volumes: bound(verdict.Volume{IsNFS: true}), verdict: verdict.WontStart, codes: codes{reason.CodeInvalidPod}},
		"a Linux file system": {nodes: mixed(), pod: pod, volumes: bound(verdict.Volume{FileSystem: "XFS"}), verdict: verdict.Starts, warns: words{"XFS"}},

		"an image of the node's platform":    {nodes: mixed(), pod: Pod(mounting("index:2022"), "index:2022"), verdict: verdict.Starts},
		"an index of another":                {nodes: mixed(), pod: Pod(mounting("index:linux"), "index:2022"), verdict: verdict.WontStart, codes: codes{mismatch}},
		"a single manifest of another":       {nodes: mixed(), pod: Pod(mounting("single:linux"), "index:2022"), verdict: verdict.Starts},
		"which still lets the pod be placed": {policy: "onUnresolved: Deny", nodes: mixed(), pod: Pod(mounting("missing:1"), "index:linux_2022"), verdict: verdict.Unknown, codes: codes{reason.CodeImageUnknown}},
		"an image that is not there":         {nodes: mixed(), pod: Pod(mounting("missing:1"), "index:2022"), verdict: verdict.Unknown, codes: codes{reason.CodeImageUnknown}},
	})
}

func TestWhatOthersAddToAPodOrANode(t *testing.T) {
	const starting = "node.cloudprovider.kubernetes.io/uninitialized"
	annotated := func(annotations string) string { return "metadata: {name: team, annotations: {" + annotations + "}}" }
	check(t, map[string]situation{
		"an OpenShift project's selector": {
			namespace: annotated("openshift.io/node-selector: kubernetes.io/os=linux"), nodes: mixed(), pod: Pod("", "index:2022"),
			verdict: verdict.WontStart, codes: codes{mismatch, notSelected}, says: words{`namespace "team"`},
		},
		"a namespace's default tolerations": {
			namespace: annotated(`scheduler.alpha.kubernetes.io/defaultTolerations: '[{"key": "db", "operator": "Exists"}]'`),
			nodes:     nodes{Node("2019", Taint("db", "yes"))}, pod: Pod("", "index:2019"), verdict: verdict.Starts,
		},
		"a cloud provider's taint": {
			nodes: nodes{Node("2019", Taint(starting, "true"))}, pod: Pod("", "index:2019"),
			verdict: verdict.WontStart, codes: codes{closed}, curable: true, says: words{starting}, lacks: words{"cordoned"},
		},
		"the stock Hyper-V handler":     {nodes: mixed(), pod: Pod("spec: {runtimeClassName: stock}", "index:2022"), verdict: verdict.Starts},
		"whose VM has the host's build": {nodes: mixed(), pod: Pod("spec: {runtimeClassName: stock}", "index:2019"), verdict: verdict.WontStart, codes: codes{mismatch, notSelected}},
		"a privileged agent that an OS taint keeps on Linux": {
			kind: workload.DaemonSet, nodes: nodes{Node("linux"), Node("2022", Taint("os", "windows"))},
			pod: Pod("spec: {containers: [{securityContext: {privileged: true}}]}", "index:linux_2022"), verdict: verdict.Starts,
		},
	})
}
