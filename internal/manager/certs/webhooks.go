package certs

import (
	"bytes"
	"context"
	"crypto/x509"
	"errors"
	"net/url"
	"slices"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	informers "k8s.io/client-go/informers/admissionregistration/v1"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/winfit/winfit/internal/kube/installed"
)

// webhooks follows winfit's two webhook configurations, either of which may be absent.
type webhooks struct {
	api     kubernetes.Interface
	stores  []toolscache.Store
	changed chan struct{}
}

// configuration is a copy of one of them, whatever its kind.
type configuration struct {
	clients []*registrationv1.WebhookClientConfig
	update  func(context.Context) error
}

func watchWebhooks(ctx context.Context, api kubernetes.Interface) (*webhooks, error) {
	w := &webhooks{api: api, changed: make(chan struct{}, 1)}
	wake := func(any) {
		select {
		case w.changed <- struct{}{}:
		default:
		}
	}
	named := func(name string) func(*metav1.ListOptions) {
		return func(options *metav1.ListOptions) {
			options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, name).String()
		}
	}
	for _, informer := range []toolscache.SharedIndexInformer{
		informers.NewFilteredMutatingWebhookConfigurationInformer(api, 0, nil, named(installed.MutatingWebhooks)),
		informers.NewFilteredValidatingWebhookConfigurationInformer(api, 0, nil, named(installed.ValidatingWebhooks)),
	} {
		handler := toolscache.ResourceEventHandlerFuncs{AddFunc: wake, UpdateFunc: func(_, current any) { wake(current) }}
		if _, err := informer.AddEventHandler(handler); err != nil {
			return nil, err
		}
		go informer.RunWithContext(ctx)
		toolscache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
		w.stores = append(w.stores, informer.GetStore())
	}
	return w, nil
}

func (w *webhooks) configurations() []configuration {
	var all []configuration
	api := w.api.AdmissionregistrationV1()
	for _, store := range w.stores {
		for _, object := range store.List() {
			var c configuration
			switch object := object.(type) {
			case *registrationv1.MutatingWebhookConfiguration:
				object = object.DeepCopy()
				for i := range object.Webhooks {
					c.clients = append(c.clients, &object.Webhooks[i].ClientConfig)
				}
				c.update = func(ctx context.Context) error {
					_, err := api.MutatingWebhookConfigurations().Update(ctx, object, metav1.UpdateOptions{})
					return err
				}
			case *registrationv1.ValidatingWebhookConfiguration:
				object = object.DeepCopy()
				for i := range object.Webhooks {
					c.clients = append(c.clients, &object.Webhooks[i].ClientConfig)
				}
				c.update = func(ctx context.Context) error {
					_, err := api.ValidatingWebhookConfigurations().Update(ctx, object, metav1.UpdateOptions{})
					return err
				}
			}
			all = append(all, c)
		}
	}
	return all
}

// hosts returns the names by which the API server calls winfit.
func (w *webhooks) hosts(namespace string) []string {
	hosts := []string{installed.Service + "." + namespace + ".svc"}
	for _, c := range w.configurations() {
		for _, client := range c.clients {
			if client.Service != nil {
				hosts = append(hosts, client.Service.Name+"."+client.Service.Namespace+".svc")
			} else if address, err := url.Parse(*client.URL); err == nil {
				hosts = append(hosts, address.Hostname())
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func (w *webhooks) publish(ctx context.Context, ca *x509.Certificate, now time.Time) error {
	var errs []error
	for _, c := range w.configurations() {
		changed := false
		for _, client := range c.clients {
			bundle, err := bundleWith(client.CABundle, ca, now)
			if err != nil {
				return err
			}
			if !bytes.Equal(bundle, client.CABundle) {
				changed = true
			}
			client.CABundle = bundle
		}
		if changed {
			errs = append(errs, c.update(ctx))
		}
	}
	return errors.Join(errs...)
}

// trust reports whether every webhook, as the API server last showed it, accepts a leaf.
func (w *webhooks) trust(leaf *x509.Certificate, hosts []string, now time.Time) bool {
	return !slices.ContainsFunc(w.configurations(), func(c configuration) bool {
		return slices.ContainsFunc(c.clients, func(client *registrationv1.WebhookClientConfig) bool {
			return !isValid(leaf, parseBundle(client.CABundle), hosts, now)
		})
	})
}
