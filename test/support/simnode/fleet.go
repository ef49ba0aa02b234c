package simnode

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	informers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/winfit/winfit/test/support/process"
)

// Fleet is the kubelets of a cluster.
type Fleet struct {
	api     client.Client
	runtime *containerRuntime
	stop    func()

	mu    sync.Mutex
	nodes map[string]Node
	// admitted holds the start of its kubelet at which each pod was last admitted. Only the sync loop uses it.
	admitted map[types.UID]int
	starts   map[string]int
}

// Start runs a fleet with no nodes, which pulls every image from one registry over HTTP.
func Start(ctx context.Context, api client.Client, clientset kubernetes.Interface, registryHost string) *Fleet {
	ctx, cancel := context.WithCancel(ctx)
	f := &Fleet{
		api:      api,
		runtime:  &containerRuntime{registryHost: registryHost, pulled: map[pull]image{}},
		nodes:    map[string]Node{},
		admitted: map[types.UID]int{},
		starts:   map[string]int{},
	}
	pods := informers.NewPodInformer(clientset, metav1.NamespaceAll, 0, toolscache.Indexers{})
	var running sync.WaitGroup
	running.Go(func() { pods.RunWithContext(ctx) })
	running.Go(func() { wait.UntilWithContext(ctx, f.renewLeases, 5*time.Second) })
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			for _, object := range pods.GetStore().List() {
				// A pod that could not be synced is tried again on the next round.
				_ = f.sync(ctx, object.(*corev1.Pod))
			}
		}, 100*time.Millisecond)
	})
	f.stop = func() { cancel(); running.Wait() }
	return f
}

// Stop ends the kubelets.
func (f *Fleet) Stop() { f.stop() }

// Join starts kubelets. For a node that exists, that is a restart, which rewrites its own labels and keeps those that others added.
func (f *Fleet) Join(ctx context.Context, nodes ...Node) error {
	for _, n := range nodes {
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			object := n.Object()
			_, err := controllerutil.CreateOrUpdate(ctx, f.api, object, func() error { object.Labels = labels.Merge(object.Labels, n.Object().Labels); return nil })
			return err
		})
		if err != nil {
			return err
		}
		f.run(n)
	}
	return nil
}

// Adopt starts a kubelet for a node that an autoscaler has registered, unless it has one.
func (f *Fleet) Adopt(ctx context.Context, registered *corev1.Node) error {
	if _, _, ours := f.node(registered.Name); ours {
		return nil
	}
	n := Node{Name: registered.Name, Build: registered.Labels[corev1.LabelWindowsBuild], Arch: registered.Labels[corev1.LabelArchStable]}
	ready := registered.DeepCopy()
	ready.Status.Capacity, ready.Status.Conditions = ready.Status.Allocatable, n.Object().Status.Conditions
	if err := f.api.Status().Patch(ctx, ready, client.MergeFrom(registered)); err != nil {
		return err
	}
	f.run(n)
	return nil
}

func (f *Fleet) run(n Node) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.nodes[n.Name] = n
	f.starts[n.Name]++
}

// Leave stops a kubelet and deletes its node.
func (f *Fleet) Leave(ctx context.Context, name string) error {
	f.mu.Lock()
	delete(f.nodes, name)
	f.mu.Unlock()
	return errors.Join(f.api.Delete(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name}}), client.IgnoreNotFound(f.api.Delete(ctx, leaseOf(name))))
}

// node returns one, with the number of times that its kubelet has started.
func (f *Fleet) node(name string) (n Node, starts int, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	n, ok = f.nodes[name]
	return n, f.starts[name], ok
}

func leaseOf(node string) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: corev1.NamespaceNodeLease, Name: node}}
}

func (f *Fleet) renewLeases(ctx context.Context) {
	f.mu.Lock()
	names := slices.Collect(maps.Keys(f.nodes))
	f.mu.Unlock()
	for _, name := range names {
		lease := leaseOf(name)
		// The node controller forgives several missed renewals.
		_, _ = controllerutil.CreateOrUpdate(ctx, f.api, lease, func() error {
			lease.Spec = coordinationv1.LeaseSpec{HolderIdentity: &name, LeaseDurationSeconds: new(int32(40)), RenewTime: new(metav1.NowMicro())}
			return nil
		})
	}
}

// AwaitUntainted waits until the node controller has lifted the taint that new nodes start with.
func AwaitUntainted(ctx context.Context, api client.Reader) error {
	return process.Await(ctx, "new nodes to take pods", func(ctx context.Context) error {
		var nodes corev1.NodeList
		err := api.List(ctx, &nodes)
		for _, node := range nodes.Items {
			if slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == corev1.TaintNodeNotReady }) {
				return errors.New(node.Name + " is not ready")
			}
		}
		return err
	})
}
