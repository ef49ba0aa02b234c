// Command winfit is the manager: the webhooks, the class controller and repair.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"github.com/winfit/winfit/internal/version"
)

func main() {
	f, err := parseFlags(os.Args[1:])
	switch {
	case errors.Is(err, pflag.ErrHelp):
		return
	case err != nil:
		fmt.Fprintf(os.Stderr, "winfit: %v\nRun 'winfit --help' for the flags.\n", err)
		os.Exit(2)
	case f.version:
		fmt.Println("winfit", version.String())
		return
	case f.checkWebhook:
		if err := checkWebhook(context.Background(), f); err != nil {
			fmt.Fprintln(os.Stderr, "winfit:", err)
			os.Exit(1)
		}
		fmt.Println("The API server calls winfit's webhook.")
		return
	}

	log := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-f.verbosity)}))
	ctrllog.SetLogger(log)
	klog.SetLogger(log)
	log.Info("starting", "version", version.String())
	if err := run(signals.SetupSignalHandler(), f, log); err != nil {
		log.Error(err, "winfit stopped")
		os.Exit(1)
	}
}
