package main

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/winfit/winfit/test/support/process"
)

// silentLink is a TCP proxy that can drop all that it is sent, and close nothing.
type silentLink struct {
	net.Listener
	isCut atomic.Bool
}

type lossyWriter struct {
	io.Writer
	link *silentLink
}

func (w lossyWriter) Write(data []byte) (int, error) {
	if w.link.isCut.Load() {
		return len(data), nil
	}
	return w.Writer.Write(data)
}

func (l *silentLink) forward(ctx context.Context, address string) {
	pipe := func(to, from net.Conn) {
		defer to.Close()
		_, _ = io.Copy(lossyWriter{to, l}, from) // either side may end it
	}
	for {
		near, err := l.Accept()
		if err != nil {
			return
		}
		if far, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			go pipe(far, near)
			go pipe(near, far)
		}
	}
}

// cutOff measures how long a replica calls its view current, once nothing reaches the API server.
func (b *bench) cutOff(ctx context.Context, s *site) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", process.FreeAddress())
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	link := &silentLink{Listener: listener}
	go link.forward(ctx, strings.TrimPrefix(s.Config.Host, "https://"))
	config, err := clientcmd.LoadFromFile(s.installation.Kubeconfig)
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + listener.Addr().String()
	}
	if err := errors.Join(clientcmd.WriteToFile(*config, s.installation.Kubeconfig), b.start(ctx, s)); err != nil {
		return err
	}
	defer s.manager.Kill()
	awaitView := func(stale bool) error {
		return process.Await(ctx, "the view's age", func(ctx context.Context) error {
			metrics, err := s.manager.Metrics(ctx)
			if isStale := metrics["winfit_view_age_seconds"] > 0; isStale != stale {
				return errors.Join(err, errors.New("it has not changed"))
			}
			return err
		})
	}
	if err := awaitView(false); err != nil {
		return err
	}
	link.isCut.Store(true)
	cut := time.Now()
	err = awaitView(true)
	b.report.amount("Seconds until a replica that is cut off says that its view is stale", time.Since(cut).Seconds(), 15, "")
	return err
}
