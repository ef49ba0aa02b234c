package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gomodules.xyz/jsonpatch/v2"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	registrationv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

// Two more contenders, which only an API server can run.
const (
	// unfiltered is constant without winfit's matchConditions, and so shows their cost.
	unfiltered = "constant-unfiltered"
	inProcess  = "mutating-admission-policy"
)

// creation gives each contender a namespace, and times pods' creation there.
func (b *bench) creation(ctx context.Context) error {
	const rounds = 5
	names := []string{winfit, constant, unfiltered, null, stock, inProcess}
	// Loading all six would take the run past ten minutes on a slow machine.
	loaded := names[:3]
	if err := b.register(ctx, names); err != nil {
		return err
	}
	template := realisticPod()
	medians, tails := map[string][]float64{}, map[string][]float64{}
	for round := range rounds {
		// One client takes the contenders in turn. Sixteen load one at a time.
		turns, err := b.timeCreations(ctx, template, 1, 80*len(names), func(i int) string { return names[i%len(names)] })
		if err != nil {
			return err
		}
		for name, took := range turns {
			medians[name] = append(medians[name], median(took))
		}
		for i := range loaded {
			name := loaded[(i+round)%len(loaded)]
			took, err := b.timeCreations(ctx, template, 16, 480, func(int) string { return name })
			if err := errors.Join(err, b.small.Client.DeleteAllOf(ctx, &corev1.Pod{}, client.InNamespace(name))); err != nil {
				return err
			}
			tails[name] = append(tails[name], quantile(took[name], 0.99))
		}
	}
	b.report.ratio("Pod creation, median, winfit / constant", medians[winfit], medians[constant], "ms", 1.1)
	for _, name := range names[2:] {
		b.report.ratio("  "+name+" / constant", medians[name], medians[constant], "ms", noTarget)
	}
	b.report.ratio("Pod creation, 99th percentile at 16 clients, winfit / constant", tails[winfit], tails[constant], "ms", 1.25)
	b.report.ratio("  "+unfiltered+" / constant", tails[unfiltered], tails[constant], "ms", noTarget)
	return b.linuxPods(ctx)
}

func (b *bench) timeCreations(ctx context.Context, template *corev1.Pod, clients, count int, nameOf func(int) string) (map[string][]float64, error) {
	took := make([]float64, count)
	err := inParallel(ctx, clients, count, func(ctx context.Context, i int) (err error) {
		took[i], err = b.createPod(ctx, template, nameOf(i))
		return err
	})
	byName := map[string][]float64{}
	for i, milliseconds := range took {
		byName[nameOf(i)] = append(byName[nameOf(i)], milliseconds)
	}
	return byName, err
}

func (b *bench) createPod(ctx context.Context, template *corev1.Pod, name string) (milliseconds float64, err error) {
	pod := template.DeepCopy()
	pod.Namespace = name
	began := time.Now()
	err = b.small.Client.Create(ctx, pod)
	milliseconds = float64(time.Since(began).Microseconds()) / 1000
	switch {
	case err != nil:
	case name != null && name != stock:
		err = checkPlaced(pod)
	case (pod.Spec.RuntimeClassName == nil) != (name == null) || pod.Spec.Affinity != nil:
		err = errors.New("a wrong pod from " + name)
	}
	return milliseconds, err
}

func (b *bench) linuxPods(ctx context.Context) error {
	const calls, pods = `winfit_admission_duration_seconds_count{webhook="mutate-pods"}`, 200
	before, beforeErr := b.small.manager.Metrics(ctx)
	err := inParallel(ctx, 4, pods, func(ctx context.Context, _ int) error {
		return b.small.Client.Create(ctx, fixture.Overlay(realisticPod(), "{metadata: {namespace: winfit}, spec: {nodeSelector: {kubernetes.io/os: linux}}}"))
	})
	after, afterErr := b.small.manager.Metrics(ctx)
	b.report.amount("Calls to winfit for pods that select Linux", after[calls]-before[calls], 0, fmt.Sprint(pods, " pods, after ", before[calls], " calls for others"))
	return errors.Join(beforeErr, err, afterErr)
}

func only(namespace string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}}
}

// register gives the webhook baselines winfit's own configuration, so that only the handler differs.
func (b *bench) register(ctx context.Context, names []string) error {
	var shipped registrationv1.MutatingWebhook
	errs := []error{b.small.editWebhook(ctx, func(hook *registrationv1.MutatingWebhook) { hook.NamespaceSelector, shipped = only(winfit), *hook })}
	for _, name := range []string{null, constant, unfiltered, stock} {
		hook := shipped.DeepCopy()
		hook.NamespaceSelector, hook.ClientConfig.URL = only(name), new("https://"+b.baselines[strings.TrimSuffix(name, "-unfiltered")].address+"/mutate-pods")
		if name == unfiltered {
			hook.MatchConditions = nil
		}
		errs = append(errs, b.small.Client.Create(ctx, &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []registrationv1.MutatingWebhook{*hook}}))
	}
	errs = append(errs, b.registerPolicy(ctx))
	for _, name := range names {
		errs = append(errs, b.small.CreateNamespace(ctx, name, nil), process.Await(ctx, name, func(ctx context.Context) error {
			_, err := b.createPod(ctx, realisticPod(), name)
			return err
		}))
	}
	return errors.Join(errs...)
}

func (b *bench) registerPolicy(ctx context.Context) error {
	var operations []jsonpatch.Operation
	if err := json.Unmarshal(b.driver.patch, &operations); err != nil {
		return err
	}
	var patches []string
	for _, operation := range operations {
		patches = append(patches, fmt.Sprintf("JSONPatch{op: %q, path: %q, value: %s}", operation.Operation, operation.Path, celOf(operation.Value)))
	}
	policy := fixture.Overlay(&registrationv1beta1.MutatingAdmissionPolicy{}, `{metadata: {name: `+inProcess+`}, spec: {reinvocationPolicy: Never, failurePolicy: Fail,
	  matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}, mutations: [{patchType: JSONPatch}]}}`)
	policy.Spec.MatchConstraints.NamespaceSelector = only(inProcess)
	policy.Spec.Mutations[0].JSONPatch = &registrationv1beta1.JSONPatch{Expression: "[" + strings.Join(patches, ", ") + "]"}
	binding := fixture.Overlay(&registrationv1beta1.MutatingAdmissionPolicyBinding{}, `{metadata: {name: `+inProcess+`}, spec: {policyName: `+inProcess+`}}`)
	return errors.Join(b.small.Client.Create(ctx, policy), b.small.Client.Create(ctx, binding))
}

// celOf writes decoded JSON as CEL, whose maps may mix types only through dyn.
func celOf(value any) string {
	var parts []string
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			parts = append(parts, strconv.Quote(key)+": dyn("+celOf(member)+")")
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for _, item := range value {
			parts = append(parts, celOf(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		return fmt.Sprintf("%q", value)
	}
}
