package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/winfit/winfit/internal/registry"
	"github.com/winfit/winfit/test/support/registrytest"
)

// cold measures look-ups of images that winfit has never seen, and the checks of a tag that it knows.
func (b *bench) cold(ctx context.Context) error {
	defer b.registry.Intercept(nil)
	return errors.Join(b.manyColdImages(ctx), b.coldIndex(ctx), b.tagChecks(ctx))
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

// tagChecks counts the HEADs that waves of pods of one tag cost.
func (b *bench) tagChecks(ctx context.Context) error {
	const pods, path, period = 200, "checked/app:1", registry.DefaultRefreshAfter
	b.registry.Intercept(nil)
	if err := b.registry.Push(path, registrytest.Index(registrytest.WS2022)); err != nil {
		return err
	}
	waves, began := 0, time.Now()
	for ; time.Since(began) < 5*period; waves++ {
		err := inParallel(ctx, pods, pods, func(ctx context.Context, _ int) error {
			if placed, err := b.isPlaced(ctx, path); !placed {
				return errors.Join(err, fmt.Errorf("%s is not placed", path))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	heads, took := b.registry.Count("HEAD /v2/checked/"), time.Since(began)
	perPeriod := float64(heads) * period.Seconds() / took.Seconds()
	b.report.add("HEADs in 2 s, while pods of one tag come 200 at a time", fmt.Sprintf("%.2f", perPeriod),
		fmt.Sprintf("%d for %d pods in %.1f s", heads, waves*pods, took.Seconds()), perPeriod, 1)
	return nil
}
