// Command bench measures winfit against baselines, and prints ratios with their
// spread. It checks every answer, so that a fast wrong one fails.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"
)

func main() {
	baseline := flag.String("serve", "", "internal: run a baseline webhook, given its address and folder")
	only := flag.String("only", "decision,cpu,create,cold,scale,tenants,plugin", "the parts to run; backlog is one more, which takes about five minutes")
	profiler := flag.String("pprof", "", "an address for the profiler of the winfit under test, such as 127.0.0.1:6060")
	flag.Parse()
	if *baseline != "" {
		log.Fatal(serveBaseline(*baseline, flag.Arg(0), flag.Arg(1)))
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, strings.Split(*only, ","), *profiler)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, parts []string, profiler string) (err error) {
	began, b := time.Now(), &bench{profiler: profiler}
	if b.dir, err = os.MkdirTemp("", "winfit-bench-"); err != nil {
		return err
	}
	defer func() { b.cleanUp(); err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := b.prepare(ctx); err != nil {
		return err
	}
	measures := map[string]func(context.Context) error{
		"decision": b.decisions, "cpu": b.cpu, "create": b.creation, "cold": b.cold, "scale": b.scale, "backlog": b.backlog,
		"tenants": b.tenants, "plugin": b.plugin,
	}
	for _, part := range parts {
		if measures[part] == nil {
			return fmt.Errorf("-only: there is no part %q", part)
		}
		log.Println("measuring:", part)
		if err := measures[part](ctx); err != nil {
			return fmt.Errorf("%s: %w", part, err)
		}
	}
	b.report.print()
	fmt.Printf("\n%d cores, %s, %s. Each figure is the median of its rounds, with their range.\n",
		runtime.NumCPU(), runtime.Version(), time.Since(began).Round(time.Second))
	return nil
}
