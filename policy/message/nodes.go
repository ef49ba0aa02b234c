package message

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/winfit/winfit/policy/podspec"
	"github.com/winfit/winfit/policy/reason"
	"github.com/winfit/winfit/policy/text"
)

// ofNodes words an obstacle as it stands beside its nodes in a table. KeptOff and Fails add the nodes and a fix.
func ofNodes(r reason.Reason) string {
	switch r := r.(type) {
	case reason.NotSelected:
		return constraint(r.Constraint) + " does not match"
	case reason.TiedNodeNotSelected:
		return fmt.Sprintf("the pod is tied to node %s, which its node selector or affinity rules out; change one of them", quoted(r.Node))
	case reason.TiedNodeMissing:
		return fmt.Sprintf("the pod is tied to node %s, which is not in the cluster or does not say its OS; check the node's name", quoted(r.Node))
	case reason.RuledOut:
		return ruledOut(r)
	case reason.Tainted:
		return "the pod does not tolerate the taint " + r.Taint.ToString()
	case reason.Closed:
		if r.Taint != "" {
			return "closed by the taint " + shortened(r.Taint)
		}
		return "cordoned or not Ready"
	case reason.ResourceMissing:
		return fmt.Sprintf("the pod requests %s, which such a node does not offer", shortened(string(r.Resource)))
	case reason.DriverMissing:
		return fmt.Sprintf("the claim %s needs the CSI driver %s, which is not installed there; run that driver on those nodes",
			quoted(r.Claim), shortened(r.Driver))
	case reason.LinuxFileSystem:
		return fmt.Sprintf("the volume of the claim %s has the file system %s, which Windows cannot mount; use a storage class with ntfs",
			quoted(r.Claim), shortened(r.FileSystem))
	case reason.TooLarge:
		return fmt.Sprintf("the pod requests %s of %s, which is more than such a node has", &r.Request, shortened(string(r.Resource)))
	case reason.VolumeElsewhere:
		return fmt.Sprintf("the volume %s of the claim %s needs %s", quoted(r.Volume), quoted(r.Claim), Requirement(r.Requirement))
	case reason.HandlerMissing:
		return fmt.Sprintf("the container runtime lacks the handler %s of the class %s", quoted(r.Handler), quoted(r.Class))
	case reason.StaysPending:
		return staysPending(r)
	case reason.NoNodeYet:
		return "a DaemonSet starts no node of a pool"
	case reason.DaemonSetMisses:
		return fmt.Sprintf("the DaemonSet gets no pod on %s, which could run it, because its controller sees only the template, "+
			"and that does not tolerate the taint %s; "+
			"add the toleration, as kubectl winfit pin does, or select other nodes", text.FirstFew(r.Nodes, mostNodes), r.Taint.ToString())
	case reason.Fails:
		return fails(r)
	case reason.KeptOff:
		return keptOff(r)
	case reason.PinWouldDrop:
		return fmt.Sprintf("left as it is, since one placement would take it off the node %s, where it runs; "+
			"split it into a DaemonSet for each kind of node", quoted(r.Node))
	default:
		return ""
	}
}

func constraint(c podspec.Constraint) string {
	label := shortened(c.Key + "=" + strings.Join(c.Values, ""))
	switch {
	case c.Origin == podspec.FromNodeSelector:
		return "the pod's nodeSelector " + label
	case c.Origin == podspec.FromNodeName:
		return "the pod's nodeName " + quoted(c.Values[0])
	case c.Origin == podspec.FromClass:
		return fmt.Sprintf("the selector %s of the class %s", label, quoted(c.Owner))
	case c.Origin == podspec.FromNamespace:
		return fmt.Sprintf("the selector %s in the node-selector annotation of the namespace %s", label, quoted(c.Owner))
	case c.Key == "":
		return "the pod's empty node affinity"
	default:
		return "the pod's node affinity " + Requirement(c.NodeSelectorRequirement)
	}
}

func ruledOut(r reason.RuledOut) string {
	switch {
	case r.Migration.Case != "":
		return migration(r.Migration)
	case r.NotAllowed:
		return "builds.allow leaves this build out"
	case r.Declared.Build != 0:
		return fmt.Sprintf("winfit places the pod by %s, as one of %s", declaration(r.Declared), Windows(r.Declared.Build))
	case r.Stored:
		return "the placement that the pod was given does not match"
	case r.Class != "":
		return "the placement in class " + r.Class + " does not match"
	default:
		return "winfit's placement does not match"
	}
}

func staysPending(r reason.StaysPending) string {
	if unselected, ok := r.Obstacle.(reason.NotSelected); ok && unselected.Constraint.Origin == podspec.FromClass {
		return "the DaemonSet controller ignores RuntimeClasses, and makes a pod that stays Pending: " + sentence(r.Obstacle)
	}
	return "the DaemonSet controller makes a pod that stays Pending: " + sentence(r.Obstacle)
}

func nodesThatRun(names []string) string {
	if len(names) == 0 {
		return "the nodes that can run the pod"
	}
	return "the nodes that can run the pod (" + text.FirstFew(names, mostNodes) + ")"
}

func keptOff(r reason.KeptOff) string {
	nodes := nodesThatRun(r.Nodes)
	switch obstacle := r.Obstacle.(type) {
	case reason.NotSelected:
		return fmt.Sprintf("%s leaves out %s; %s", constraint(obstacle.Constraint), nodes, constraintFix(obstacle.Constraint))
	case reason.RuledOut:
		if obstacle.Migration.Case != "" {
			return fmt.Sprintf("%s, which leaves out %s; see kubectl winfit move", migration(obstacle.Migration), nodes)
		}
		if obstacle.NotAllowed {
			return fmt.Sprintf("builds.allow leaves out %s; have their build allowed", nodes)
		}
		if obstacle.Declared.Build != 0 {
			return fmt.Sprintf("%s, which leaves out %s; correct or remove that annotation", sentence(obstacle), nodes)
		}
		return fmt.Sprintf("the placement that the pod was given fits no open node any more, and leaves out %s", nodes)
	case reason.Tainted:
		return fmt.Sprintf("%s have the taint %s; add a toleration for it to the pod's template, or remove the taint", nodes, obstacle.Taint.ToString())
	case reason.Closed:
		if obstacle.Taint != "" {
			return fmt.Sprintf("%s have the taint %s; wait for it to go, or check the controller that should remove it", nodes, shortened(obstacle.Taint))
		}
		return nodes + " are cordoned or not Ready; uncordon one, or wait for one"
	case reason.ResourceMissing:
		return fmt.Sprintf("%s do not offer %s; run its device plugin or controller for them", nodes, shortened(string(obstacle.Resource)))
	case reason.TooLarge:
		return fmt.Sprintf("%s are too small: %s; lower the request, or add larger nodes", nodes, sentence(obstacle))
	case reason.VolumeElsewhere:
		return fmt.Sprintf("%s, which leaves out %s; add such a node there, or move the data to a new volume", sentence(obstacle), nodes)
	default:
		return sentence(obstacle)
	}
}

func constraintFix(c podspec.Constraint) string {
	switch c.Origin {
	case podspec.FromClass:
		return "remove runtimeClassName, or name another class"
	case podspec.FromNamespace:
		return "change that annotation, or use another namespace"
	case podspec.FromNodeName:
		return "remove it, and the scheduler will choose"
	default:
		return "change or remove that selector"
	}
}

func fails(r reason.Fails) string {
	cause := sentence(r.Cause)
	if m, ok := r.Cause.(reason.Mismatch); ok && len(r.Nodes) > 1 {
		cause = mismatch(m, "those nodes run")
	}
	words := "the pod cannot start on " + text.FirstFew(r.Nodes, mostNodes) + ": " + cause
	if r.Fix.Action == reason.SeeOtherReasons {
		return words
	}
	return words + "; " + fix(r.Fix)
}

func fix(f reason.Fix) string {
	switch f.Action {
	case reason.PinTemplate:
		return "give its template a selector for the nodes that suit it, as kubectl winfit pin does"
	case reason.SetInTemplate:
		return "only its template can keep a DaemonSet off a node, so use kubectl winfit pin, or set this in spec.template.spec: " + templateFields(f.Template)
	case reason.RemoveClass:
		return "remove runtimeClassName, and winfit will choose"
	case reason.CorrectDeclaredBuild:
		return "winfit goes by the build that the pod declares, so correct or remove " + declaration(f.Declared)
	case reason.PinDigests:
		return "set pinDigests on the guest, or name that entry by its digest"
	case reason.ConfigureHandler:
		return "add the handler to their containerd, or take them out of hyperV.nodeSelector"
	case reason.PinOrEnforce:
		return "write its placement into its manifest with kubectl winfit pin, or have winfit place it in Enforce mode"
	case reason.Enforce:
		return "let winfit place it, with a policy in Enforce mode"
	case reason.ReplacePod, reason.ReplaceFromTemplate:
		return replacePod(f)
	case reason.EnforceAndReplacePod:
		return "set the policy's mode to Enforce, and then " + replacePod(f)
	case reason.FixNewPod:
		// The last reason is the one that has a fix.
		return "a new pod would not start either: " + sentence(f.Because[len(f.Because)-1])
	default:
		return "give its template a selector for the nodes that suit it"
	}
}

// templateFields can be pasted, but for an affinity, which is too long to read as JSON.
func templateFields(spec *corev1.PodSpec) string {
	var parts []string
	fields, _ := json.Marshal(struct { // strings and maps of them always encode
		RuntimeClassName *string             `json:"runtimeClassName,omitempty"`
		NodeSelector     map[string]string   `json:"nodeSelector,omitempty"`
		Tolerations      []corev1.Toleration `json:"tolerations,omitempty"`
	}{spec.RuntimeClassName, spec.NodeSelector, spec.Tolerations})
	if string(fields) != "{}" {
		parts = append(parts, string(fields))
	}
	for _, term := range podspec.RequiredTerms(&corev1.Pod{Spec: *spec}) {
		for _, r := range term.MatchExpressions {
			parts = append(parts, "a node affinity "+Requirement(r))
		}
	}
	return text.List(parts)
}
