// Package policy decides where a pod can start. It does no I/O and reads no
// clock, so the webhook, the kubectl plugin and repair get the same answer from
// the same facts.
//
// [Compile] parses a policy into a [Config], and [NewCluster] indexes it with the
// nodes and RuntimeClasses. [Cluster.ExamineIn] then returns a [Case]: a pod whose
// decision is made as far as it can be without its images. [Case.Wanted] names
// the images to look up, and [Case.Decide] takes the answers and returns the [Decision].
//
// Nothing here modifies its arguments. Results share memory with them, so
// treat both as read-only.
//
// # Other names
//
// A [Group] is a set of nodes that one pod cannot tell apart. [Group.Repels]
// returns the taint that keeps the pod off them. [Cluster.Reach] returns the groups
// that the scheduler may give a pod, and [Cluster.Obstacle] says why a node could
// not start it there.
//
// # Files
//
//	The policy     config.go, compile.go   its settings and rules, and their parsing
//	               share.go, filters.go    a rule's percent; the pods that the webhook sees
//	               class.go                the RuntimeClasses that it calls for
//	               tolerations.go          what they tolerate
//	               images.go               what the policy and look-ups say of images
//	               containers.go           which hosts run a pod's images
//	The cluster    cluster.go, host.go     the indexed snapshot, and what a node offers
//	               groups.go               nodes as one pod sees them
//	The decision   case.go, intent.go      skips, and what a pod says of itself
//	               decide.go, os.go        the steps in order, and the choice of OS
//	               linux.go                a Linux pod
//	               windows.go              a Windows pod: which nodes fit, and how
//	               process.go, hyperv.go   its placement under each isolation
//	               builds.go, takeover.go  steering it to a build, and off its old pins
//	               pools.go                keeping it off declared pools
//	               unplaced.go             why none fits
//	               warnings.go             what is worth a word, whatever the outcome
//	The result     placement.go            what is added to a pod
//	               admitted.go             winfit's annotations
//	               record.go               winfit.io/injected, and undoing by it
//	Any pod        check.go                whether a node can start it, whoever placed it
package policy
