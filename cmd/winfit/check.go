package main

import (
	"context"
	"errors"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/winfit/winfit/internal/kube/probe"
)

// checkWebhook is what helm test runs. It tries a few times, since the chart may have been installed a moment ago.
func checkWebhook(ctx context.Context, f *flags) error {
	const tries = 4
	config, err := restConfig(f.kubeconfig)
	if err != nil {
		return err
	}
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		fault, err := probe.Webhook(ctx, api)
		if fault != nil {
			err = errors.New(fault.Message)
		}
		if err == nil || try == tries {
			return err
		}
		time.Sleep(f.checkInterval)
	}
}
