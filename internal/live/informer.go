package live

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
)

const pageSize = 250

// CacheOptions make a manager's cache use NewInformer. The cache sets its own transform.
func CacheOptions() cache.Options {
	return cache.Options{NewInformer: NewInformer, DefaultTransform: trim}
}

// NewInformer returns one that trims each page of its list before it reads the
// next. Where the API server cannot stream a list, client-go's own informer
// takes it whole, and for 5,000 nodes that is most of winfit's memory limit.
func NewInformer(source toolscache.ListerWatcher, example runtime.Object, resync time.Duration, indexers toolscache.Indexers) toolscache.SharedIndexInformer {
	paged := toolscache.ToListerWatcherWithContext(source)
	informer := toolscache.NewSharedIndexInformer(&toolscache.ListWatch{
		WatchFuncWithContext: paged.WatchWithContext,
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return listTrimmed(ctx, paged)
		},
	}, example, resync, indexers)
	// This fails only once the informer has started.
	_ = informer.SetTransform(trim)
	return informer
}

// listTrimmed asks for the latest version, since a list from the watch cache ignores the limit.
func listTrimmed(ctx context.Context, source toolscache.ListerWithContext) (runtime.Object, error) {
	all := &metainternalversion.List{}
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := source.ListWithContext(ctx, options)
		if err != nil {
			return nil, err
		}
		items, err := meta.ExtractListWithAlloc(page)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			all.Items = append(all.Items, trimmed(item))
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		if all.ResourceVersion, options.Continue = position.GetResourceVersion(), position.GetContinue(); options.Continue == "" {
			return all, nil
		}
	}
}
