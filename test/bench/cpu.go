package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
)

// cpu measures each process's own processor time per request, TLS included.
func (b *bench) cpu(ctx context.Context) error {
	const rounds, requests, connections = 5, 5000, 8
	contenders := maps.Clone(b.baselines)
	contenders[winfit] = contender{b.small.manager.Process, b.small.manager.WebhookAddress}
	cost := map[string][]float64{}
	for round := range 1 + rounds {
		for name, c := range contenders {
			before, beforeErr := cpuMicroseconds(c.PID())
			err := inParallel(ctx, connections, requests, func(ctx context.Context, _ int) error { return b.driver.ask(ctx, name, c.address) })
			after, afterErr := cpuMicroseconds(c.PID())
			if err := errors.Join(beforeErr, err, afterErr); err != nil {
				return err
			}
			if isWarm := round > 0; isWarm {
				cost[name] = append(cost[name], (after-before)/requests)
			}
		}
	}
	b.report.ratio(fmt.Sprintf("CPU per request (%.1f KB pod), winfit / stock", float64(len(b.driver.pod))/1000), cost[winfit], cost[stock], "µs", 0.4)
	b.report.ratio("  null / stock", cost[null], cost[stock], "µs", noTarget)
	b.report.ratio("  constant / stock", cost[constant], cost[stock], "µs", noTarget)
	return nil
}
