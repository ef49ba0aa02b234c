package move

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
)

// lookEvery lets timeouts run out while nothing changes. A look makes no request.
const lookEvery = 500 * time.Millisecond

// follower watches one workload and its pods.
type follower struct {
	client         *client
	workload, pods cache.Store
	synced         []func() bool
	changed        chan struct{}
}

// await looks at a workload whenever it changes, until a look ends the wait.
// A watch may lag, so an ending counts only once a fresh read has given it too.
func (c *client) await(ctx context.Context, ref cluster.Ref, first view, look func(view) finding) (view, finding, error) {
	watching, stop := context.WithCancel(ctx)
	defer stop()
	f := c.follow(watching, ref, first)
	for {
		if watched, ok := f.view(); ok && look(watched).ending != notYet {
			fresh, err := c.read(ctx, ref)
			if err != nil {
				return fresh, finding{}, err
			}
			if found := look(fresh); found.ending != notYet {
				return fresh, found, ctx.Err()
			}
		}
		select {
		case <-ctx.Done():
			return view{}, finding{}, ctx.Err()
		case <-f.changed:
		case <-c.clock.After(lookEvery):
		}
	}
}

func (c *client) follow(ctx context.Context, ref cluster.Ref, first view) *follower {
	f := &follower{client: c, changed: make(chan struct{}, 1)}
	workloads := c.api.Resource(first.workload.Kind, ref.Namespace)
	f.workload = watchInto(ctx, f, &unstructured.Unstructured{}, workloads.List, workloads.Watch, func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, ref.Name).String()
	})
	pods := c.api.CoreV1().Pods(ref.Namespace)
	f.pods = watchInto(ctx, f, &corev1.Pod{}, pods.List, pods.Watch, func(options *metav1.ListOptions) {
		options.LabelSelector = metav1.FormatLabelSelector(first.workload.Spec.Selector)
	})
	return f
}

// watchInto starts an informer, which lists again by itself after a lost connection or an expired watch.
func watchInto[List runtime.Object](
	ctx context.Context, f *follower, example runtime.Object,
	list func(context.Context, metav1.ListOptions) (List, error), open cache.WatchFuncWithContext, narrow func(*metav1.ListOptions),
) cache.Store {
	signal := func(any) {
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: example,
		Handler:    cache.ResourceEventHandlerFuncs{AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, now any) { signal(now) }},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				narrow(&options)
				items, err := list(ctx, options)
				f.client.note(ctx, err)
				return items, err
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				narrow(&options)
				events, err := open(ctx, options)
				f.client.note(ctx, err)
				return events, err
			},
		},
	})
	f.synced = append(f.synced, informer.HasSynced)
	// The client tells of an outage, once.
	go informer.RunWithContext(logr.NewContext(ctx, logr.Discard()))
	return store
}

// view reports false until both watches have their first state.
func (f *follower) view() (view, bool) {
	for _, isSynced := range f.synced {
		if !isSynced() {
			return view{}, false
		}
	}
	objects := f.workload.List()
	if len(objects) == 0 {
		return view{}, true
	}
	w, err := decode(objects[0].(*unstructured.Unstructured))
	if err != nil {
		// That ends the wait, and the fresh read gives the error.
		return view{}, true
	}
	var pods []*corev1.Pod
	for _, pod := range f.pods.List() {
		pods = append(pods, pod.(*corev1.Pod))
	}
	return viewOf(w, pods), true
}
