// Package policy decides where a pod can start. It does no I/O and reads no
// clock, so the webhook, the kubectl plugin and repair get the same answer from
// the same facts:
//
//	config, err := policy.Compile(&spec)
//	cluster := policy.NewCluster(config, nodes, classes)
//	examined := cluster.Examine(pod, namespaceLabels)
//	decision := examined.Decide(lookUp(examined.Wanted()))
//
// Nothing here modifies its arguments. Results share memory with them, so
// treat both as read-only.
package policy
