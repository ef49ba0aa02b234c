// Package leader runs work on one replica at a time. A replica that loses the
// lease stands again instead of exiting, because it still has pods to admit:
// an API server restart must not take a webhook down with it.
package leader

import (
	"context"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/winfit/winfit/internal/kube/installed"
)

// Campaign runs work whenever this replica holds the lease, until the context
// ends. It then waits for the work, and gives the lease up.
func Campaign(ctx context.Context, leases coordinationv1.LeasesGetter, namespace string, work func(context.Context)) error {
	hostname, err := os.Hostname()
	if err != nil {
		return err
	}
	// working is held while work runs, so terms never overlap.
	var working sync.Mutex
	election, endElection := context.WithCancel(context.WithoutCancel(ctx))
	defer endElection()
	context.AfterFunc(ctx, func() {
		working.Lock()
		defer working.Unlock()
		endElection()
	})
	config := leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: namespace, Name: installed.Lease},
			Client:     leases,
			LockConfig: resourcelock.ResourceLockConfig{Identity: hostname + "_" + string(uuid.NewUUID())},
		},
		LeaseDuration: 15 * time.Second, RenewDeadline: 10 * time.Second, RetryPeriod: 2 * time.Second,
		ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) {
				working.Lock()
				defer working.Unlock()
				term, endTerm := context.WithCancel(term)
				defer endTerm()
				defer context.AfterFunc(ctx, endTerm)()
				work(term)
			},
			OnStoppedLeading: func() {},
		},
	}
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(config)
		if err != nil {
			return err
		}
		elector.Run(election)
	}
	return nil
}
