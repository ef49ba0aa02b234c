package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/winfit/winfit/policy/fleet"
	"github.com/winfit/winfit/policy/v1alpha1"
)

const (
	pollInterval = 500 * time.Millisecond
	// longestRemoval is how long to wait for pods or the namespace to go.
	longestRemoval  = time.Minute
	namespacePrefix = "winfit-verify-"
)

// Runner runs trials in a namespace of its own.
type Runner struct {
	API corev1client.CoreV1Interface
	// Timeout is for each round of pods.
	Timeout time.Duration
	// Tell hears of progress.
	Tell func(format string, args ...any)

	namespace string
}

// Run fills in what is observed. It removes its namespace even if the context has ended.
func (r *Runner) Run(ctx context.Context, report *Report) (err error) {
	lasting := context.WithoutCancel(ctx)
	r.removeLeftovers(ctx)
	// winfit must leave the pods alone, or it would deny or move those that it expects to fail.
	namespace, err := r.API.Namespaces().Create(lasting, &corev1.Namespace{
		ObjectMeta: metav1.ObjectMeta{GenerateName: namespacePrefix, Labels: map[string]string{v1alpha1.SkipLabel: "true"}},
	}, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("creating a namespace: %w", err)
	}
	r.namespace = namespace.Name
	defer func() { err = errors.Join(err, r.cleanUp(lasting)) }()
	r.Tell("Created the namespace %s. The first pull of a Windows image can take minutes.", r.namespace)
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	if _, err := r.API.ServiceAccounts(r.namespace).Create(ctx, account, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	for round := 0; slices.ContainsFunc(report.Items, func(t *Trial) bool { return t.round == round }); round++ {
		trials := report.where(func(t *Trial) bool { return t.round == round })
		if err := r.follow(ctx, r.start(ctx, trials)); err != nil {
			return err
		}
		if err := r.removePods(ctx); err != nil {
			return err
		}
	}
	return nil
}

// removeLeftovers deletes the namespace of an earlier run that was killed.
func (r *Runner) removeLeftovers(ctx context.Context) {
	skipped, err := r.API.Namespaces().List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.SkipLabel + "=true"})
	if err != nil {
		r.Tell("Whether an earlier run left a namespace could not be checked: %v", err)
		return
	}
	for _, namespace := range skipped.Items {
		if namespace.GenerateName != namespacePrefix || namespace.DeletionTimestamp != nil {
			continue
		}
		r.Tell("Deleting the namespace %s, which an earlier run left.", namespace.Name)
		if err := r.API.Namespaces().Delete(ctx, namespace.Name, metav1.DeleteOptions{}); err != nil {
			r.Tell("That failed: %v", err)
		}
	}
}

// start returns the trials that have a pod, by its name.
func (r *Runner) start(ctx context.Context, trials []*Trial) map[string]*Trial {
	started := map[string]*Trial{}
	for _, t := range trials {
		if !fleet.IsOpenToAll(t.node) {
			t.Cause = NodeClosed
		}
		if t.Cause != NotRun {
			continue
		}
		// If this run is killed, kubelet ends the pod, and its tries to pull.
		t.pod.Spec.ActiveDeadlineSeconds = new(int64((r.Timeout + longestRemoval).Seconds()))
		if pod, err := r.API.Pods(r.namespace).Create(ctx, t.pod, metav1.CreateOptions{}); err != nil {
			t.Cause = NotAdmitted
			t.Message = err.Error()
		} else {
			t.Cause = TooSlow
			started[pod.Name] = t
		}
	}
	return started
}

func (r *Runner) follow(ctx context.Context, open map[string]*Trial) error {
	const quietFor = 30 * time.Second
	toldAt := time.Now()
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, r.Timeout, true, func(ctx context.Context) (bool, error) {
		// A list that fails is empty. It is tried again, and the timeout makes it no result.
		pods, podsErr := r.API.Pods(r.namespace).List(ctx, metav1.ListOptions{})
		events, eventsErr := r.API.Events(r.namespace).List(ctx, metav1.ListOptions{})
		for i := range pods.Items {
			if pod := &pods.Items[i]; open[pod.Name] != nil && open[pod.Name].observe(pod, events.Items) {
				t := open[pod.Name]
				r.Tell("%s, %s, image %s: %s", t.Node, t.Class, t.ImageBuild, t.Observed)
				delete(open, pod.Name)
				toldAt = time.Now()
			}
		}
		if time.Since(toldAt) > quietFor {
			r.Tell("Waiting for %d pods to pull or start.", len(open))
			if err := cmp.Or(podsErr, eventsErr); err != nil {
				r.Tell("They cannot be followed: %v", err)
			}
			toldAt = time.Now()
		}
		return len(open) == 0, nil
	})
	return interruption(ctx)
}

func interruption(ctx context.Context) error {
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	return nil
}

// removePods makes room for the next round.
func (r *Runner) removePods(ctx context.Context) error {
	if err := r.API.Pods(r.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, longestRemoval, true, func(ctx context.Context) (bool, error) {
		pods, err := r.API.Pods(r.namespace).List(ctx, metav1.ListOptions{})
		return err == nil && len(pods.Items) == 0, nil
	})
	return interruption(ctx)
}

func (r *Runner) cleanUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, longestRemoval)
	defer cancel()
	r.Tell("Deleting the namespace %s.", r.namespace)
	// The namespace's controller would do this too, some seconds later.
	_ = r.API.Pods(r.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})
	if err := r.API.Namespaces().Delete(ctx, r.namespace, metav1.DeleteOptions{}); err != nil {
		return fmt.Errorf("run kubectl delete namespace %s, since it could not be deleted: %w", r.namespace, err)
	}
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		_, err := r.API.Namespaces().Get(ctx, r.namespace, metav1.GetOptions{})
		return apierrors.IsNotFound(err), nil
	})
	if err != nil {
		r.Tell("The namespace %s is deleted, and has yet to go.", r.namespace)
	}
	return nil
}
