package live

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Watch holds a part T of each object O of a Source. Unlike an informer it
// never holds whole objects, reconnects within seconds, and knows its age.
type Watch[O client.Object, T any] struct {
	source Source
	// keep returns the part to hold, or nil to hold nothing.
	keep func(O) *T
	// changed gets nil for what was not there, or is not any more.
	changed    func(key types.NamespacedName, was, is *T)
	connection connection

	mu    sync.RWMutex
	items map[types.NamespacedName]*T
}

// NewWatch returns one that has yet to be run.
func NewWatch[O client.Object, T any](source Source, clock clock.PassiveClock, keep func(O) *T, changed func(key types.NamespacedName, was, is *T)) *Watch[O, T] {
	return &Watch[O, T]{source: source, keep: keep, changed: changed, connection: connection{clock: clock, lost: clock.Now()}}
}

// Run follows the objects until the context ends.
func (w *Watch[O, T]) Run(ctx context.Context) {
	// client-go's own wait grows to a minute, and the view would be stale for as long after an outage.
	backoff := &wait.Backoff{Duration: time.Second / 4, Factor: 2, Jitter: 1, Steps: math.MaxInt, Cap: 1500 * time.Millisecond}
	source := unstreamed{&toolscache.ListWatch{ListWithContextFunc: w.listKept, WatchFuncWithContext: w.open}}
	toolscache.NewReflectorWithOptions(source, nil, reflectorStore[O, T]{w}, toolscache.ReflectorOptions{
		Name: w.source.Resource, TypeDescription: w.source.Resource, Backoff: backoff,
	}).RunWithContext(ctx)
}

// HasSynced reports whether the first list is in.
func (w *Watch[O, T]) HasSynced() bool {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.items != nil
}

// Age is zero while the watch is connected, and otherwise the time since it was.
func (w *Watch[O, T]) Age() time.Duration { return w.connection.age() }

// Get returns nil if there is no such object.
func (w *Watch[O, T]) Get(key types.NamespacedName) *T {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return w.items[key]
}

func (w *Watch[O, T]) list() []*T {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return slices.AppendSeq(make([]*T, 0, len(w.items)), maps.Values(w.items))
}

func (w *Watch[O, T]) set(key types.NamespacedName, is *T) {
	w.mu.Lock()
	was := w.items[key]
	w.items[key] = is
	if is == nil {
		delete(w.items, key)
	}
	w.mu.Unlock()
	if was != is {
		w.changed(key, was, is)
	}
}

// unstreamed keeps the reflector from a streamed list, of which it would hold every object whole.
type unstreamed struct{ *toolscache.ListWatch }

func (unstreamed) IsWatchListSemanticsUnSupported() bool { return true }

func (w *Watch[O, T]) open(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	options.Watch = true
	events, err := w.source.request(options).Watch(ctx)
	if err != nil {
		return nil, err
	}
	return w.connection.opened(events), nil
}

// reflectorStore is a Watch as client-go's reflector writes to it.
type reflectorStore[O client.Object, T any] struct{ *Watch[O, T] }

// listed carries what was kept of an object from the list to the store.
type listed[T any] struct {
	runtime.Object
	key  types.NamespacedName
	kept *T
}

func (w *Watch[O, T]) listKept(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &metainternalversion.List{}
	version, err := w.source.each(ctx, func(item runtime.Object) {
		key := client.ObjectKeyFromObject(item.(O))
		if kept := w.keep(item.(O)); kept != nil {
			all.Items = append(all.Items, &listed[T]{key: key, kept: kept})
		}
	})
	all.ResourceVersion = version
	return all, err
}

func (s reflectorStore[O, T]) Replace(items []any, _ string) error {
	current := make(map[types.NamespacedName]*T, len(items))
	for _, item := range items {
		current[item.(*listed[T]).key] = item.(*listed[T]).kept
	}
	s.mu.Lock()
	previous := s.items
	s.items = current
	s.mu.Unlock()
	for key, is := range current {
		s.changed(key, previous[key], is)
	}
	for key, was := range previous {
		if current[key] == nil {
			s.changed(key, was, nil)
		}
	}
	s.connection.listed()
	return nil
}

func (s reflectorStore[O, T]) Add(object any) error {
	s.set(client.ObjectKeyFromObject(object.(O)), s.keep(object.(O)))
	return nil
}

func (s reflectorStore[O, T]) Update(object any) error { return s.Add(object) }

func (s reflectorStore[O, T]) Delete(object any) error {
	s.set(client.ObjectKeyFromObject(object.(O)), nil)
	return nil
}

func (reflectorStore[O, T]) Resync() error { return nil }
