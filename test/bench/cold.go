package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/winfit/winfit/internal/testsupport/registrytest"
)

// cold measures look-ups of images that winfit has never seen.
func (b *bench) cold(ctx context.Context) error {
	defer b.registry.Intercept(nil)
	return errors.Join(b.manyColdImages(ctx), b.coldIndex(ctx))
}

func (b *bench) isPlaced(ctx context.Context, path string) (bool, error) {
	review := bytes.ReplaceAll(b.driver.review, []byte(imagePath), []byte(path))
	response, err := b.driver.send(ctx, b.small.manager.WebhookAddress, review)
	return err == nil && bytes.Contains(response.Patch, []byte(`"Placed"`)), err
}

func (b *bench) manyColdImages(ctx context.Context) error {
	const images, latency = 500, 250 * time.Millisecond
	pathOf := func(i int) string { return fmt.Sprintf("cold/app-%d:1", i) }
	// Each has a revision of its own, so that no two share a config.
	err := inParallel(ctx, 4, images, func(_ context.Context, i int) error {
		return b.registry.Push(pathOf(i), registrytest.Single(fmt.Sprint("windows/amd64:10.0.20348.", i)))
	})
	if err != nil {
		return err
	}
	b.registry.Intercept(func(http.ResponseWriter, *http.Request) bool { time.Sleep(latency); return false })
	var unplaced atomic.Int64
	began := time.Now()
	err = inParallel(ctx, images, images, func(ctx context.Context, i int) error {
		placed, err := b.isPlaced(ctx, pathOf(i))
		if !placed {
			unplaced.Add(1)
		}
		return err
	})
	b.report.amount("Not placed, of 500 new images at once at 250 ms a request", float64(unplaced.Load()), images/100,
		fmt.Sprintf("%d requests in %.0f ms", b.registry.Count("GET /v2/cold/"), millisecondsSince(began)))
	return err
}

// coldIndex counts the requests for two tags of one repository. The first earns a token.
func (b *bench) coldIndex(ctx context.Context) error {
	b.registry.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/token":
			fmt.Fprintln(w, `{"token": "granted"}`)
		case r.Header.Get("Authorization") != "Bearer granted":
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",service="bench"`, b.registry.Host))
			w.WriteHeader(http.StatusUnauthorized)
		default:
			return false
		}
		return true
	})
	var requests []int
	for _, path := range []string{"tokens/app:1", "tokens/app:2"} {
		if err := b.registry.Push(path, registrytest.Index(registrytest.WS2019, registrytest.WS2022)); err != nil {
			return err
		}
		before := b.registry.Count("")
		if placed, err := b.isPlaced(ctx, path); !placed {
			return errors.Join(err, fmt.Errorf("%s is not placed", path))
		}
		requests = append(requests, b.registry.Count("")-before)
	}
	b.report.amount("Requests for a new index, with a token in hand", float64(requests[1]), 1, fmt.Sprint(requests[0], " without"))
	return nil
}
