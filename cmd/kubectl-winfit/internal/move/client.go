package move

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/cluster"
	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/rollout"
	"github.com/winfit/winfit/policy/nodespec"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/workload"
)

const (
	retryAfter = time.Second
	// startingUp is how long an API server that has just come back may refuse what it will allow.
	startingUp = 30 * time.Second
)

// client repeats each request until the API server has answered it.
type client struct {
	api   *cluster.API
	clock clock.Clock
	// tell hears of each outage once.
	tell func(err error)

	mu sync.Mutex
	// lastOutage is when a request last went unanswered.
	lastOutage time.Time
	// builds holds those of the nodes that joined after the plan was made.
	builds sync.Map
}

func isOutage(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return err != nil
	}
	// That is the API server's answer, and another tool's fault.
	if isWebhookDown(err) {
		return false
	}
	return status.Status().Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err)
}

func isWebhookDown(err error) bool { return strings.Contains(err.Error(), "failed calling webhook") }

// note takes in the result of a request, and reports whether to repeat it.
func (c *client) note(ctx context.Context, err error) (repeat bool) {
	if err == nil || ctx.Err() != nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	isRecent := c.clock.Since(c.lastOutage) < startingUp
	if !isOutage(err) {
		isRefusal := apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || isWebhookDown(err)
		return isRefusal && isRecent
	}
	if !isRecent {
		c.tell(err)
	}
	c.lastOutage = c.clock.Now()
	return true
}

func (c *client) outageEnd() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastOutage
}

func retry[T any](ctx context.Context, c *client, request func() (T, error)) (T, error) {
	for {
		value, err := request()
		if !c.note(ctx, err) {
			return value, cmp.Or(ctx.Err(), err)
		}
		select {
		case <-ctx.Done():
			return value, ctx.Err()
		case <-c.clock.After(retryAfter):
		}
	}
}

// read returns a workload and its pods as they are now.
func (c *client) read(ctx context.Context, ref cluster.Ref) (view, error) {
	object, err := retry(ctx, c, func() (*unstructured.Unstructured, error) {
		return c.api.Resource(workload.Kind(ref.Kind), ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	})
	if apierrors.IsNotFound(err) {
		return view{}, nil
	} else if err != nil {
		return view{}, err
	}
	w, err := decode(object)
	if err != nil || w.Kind == workload.CronJob {
		return view{workload: w}, err
	}
	list, err := retry(ctx, c, func() (*corev1.PodList, error) {
		return c.api.CoreV1().Pods(ref.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(w.Spec.Selector)})
	})
	if err != nil {
		return view{}, err
	}
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return viewOf(w, pods), nil
}

func decode(object *unstructured.Unstructured) (*rollout.Workload, error) {
	text, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return rollout.Read(text)
}

func viewOf(w *rollout.Workload, selected []*corev1.Pod) view {
	pods := slices.DeleteFunc(selected, func(pod *corev1.Pod) bool { return !w.Owns(pod) })
	slices.SortFunc(pods, func(a, b *corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return view{workload: w, pods: pods}
}

// errChanged is for a write whose precondition has failed.
var errChanged = errors.New("the workload has changed")

// write takes a move to a stage, unless the workload has changed since it was read.
func (c *client) write(ctx context.Context, w *rollout.Workload, to platform.Build, stage rollout.Stage, evidence string) error {
	patch, err := w.Patch(to, stage, evidence)
	if err != nil {
		return err
	}
	_, err = retry(ctx, c, func() (*unstructured.Unstructured, error) {
		return c.api.Resource(w.Kind, w.Namespace).Patch(ctx, w.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: rollout.FieldManager})
	})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return errChanged
	}
	return err
}

// deletePod leaves alone a pod that has changed since it was read, as by becoming Ready.
func (c *client) deletePod(ctx context.Context, pod *corev1.Pod) error {
	options := metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID, ResourceVersion: &pod.ResourceVersion}}
	_, err := retry(ctx, c, func() (struct{}, error) {
		return struct{}{}, c.api.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, options)
	})
	if apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// withNewNodes returns a target that also knows the nodes which an autoscaler adds meanwhile.
func (c *client) withNewNodes(ctx context.Context, planned rollout.Target) rollout.Target {
	return rollout.Target{Build: planned.Build, BuildOf: func(name string) platform.Build {
		if build := planned.BuildOf(name); build != 0 || name == "" {
			return build
		}
		if build, isKnown := c.builds.Load(name); isKnown {
			return build.(platform.Build)
		}
		node, err := retry(ctx, c, func() (*corev1.Node, error) { return c.api.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{}) })
		if err != nil {
			return 0
		}
		build := nodespec.PlatformOf(node).Build
		c.builds.Store(name, build)
		return build
	}}
}
