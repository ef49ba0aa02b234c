package reason

// Noted is a decision's reason, with notes on the choices that led to it.
type Noted struct {
	Reason
	Notes []Reason
}

// Sign is what makes winfit take a pod for a Windows pod, although its images hold both systems.
type Sign struct {
	Kind SignKind
	// Value is the program, the path or the resource.
	Value string
}

// SignKind is the part of a pod that a Sign is in.
type SignKind int

// The kinds.
const (
	NoSign SignKind = iota
	WindowsIdentity
	WindowsProgram
	WindowsPath
	WindowsDevice
	PrefersWindows
	// NoLinuxNode is for a pod that can use Windows nodes only.
	NoLinuxNode
)

// ChoseOS notes the choice between the two systems that a pod's images hold. With no sign, it is Linux.
type ChoseOS struct {
	placed
	Sign Sign
}

// SignIgnored warns of a sign that did not send its pod to Windows.
type SignIgnored struct {
	warning
	Sign Sign
	// Forbidden is the field that Windows forbids. Without one, no Windows node would run the pod.
	Forbidden string
}

// FollowsUnknownOS warns of a pod whose images hold both systems, and that must share a node with another pod.
type FollowsUnknownOS struct{ warning }

// Held notes that a nodeSelector does the work of an affinity which another webhook replaced.
type Held struct {
	placed
	NodeSelector map[string]string
}
