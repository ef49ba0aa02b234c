// Package policy decides where a pod can start. It does no I/O and reads no
// clock, so the webhook, the kubectl plugin and repair get the same answer from
// the same facts.
//
// [Compile] parses a policy into a [Config], and [NewCluster] indexes it with the
// nodes and RuntimeClasses. [Cluster.Examine] then returns an [Examination]: a pod whose
// decision is made as far as it can be without its images. [Examination.Wanted] names
// the images to look up, and [Examination.Decide] takes the answers and returns the [Decision].
//
// Nothing here or in the packages below modifies its arguments. Results share
// memory with them, so treat both as read-only.
//
// This package takes the steps in order. Each has a package below it:
//
//	compiled         the policy, parsed
//	fleet            the nodes and classes, as one pod sees them
//	intent           what a pod says of itself
//	internal/choice  its OS, isolation and class
//	injection        what is written into it, and how that is undone
package policy
