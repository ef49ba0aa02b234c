package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/process"
)

// baselineRelease is the one that audit is timed beside.
const baselineRelease = "e4a5628"

// plugin measures kubectl winfit on saved clusters.
func (b *bench) plugin(ctx context.Context) error {
	return errors.Join(b.auditTime(ctx), b.dumpMemory(ctx))
}

// pluginRun is what one run printed and cost.
type pluginRun struct {
	output        string
	milliseconds  float64
	peakMebibytes float64
}

func runPlugin(ctx context.Context, program string, args ...string) (pluginRun, error) {
	var output strings.Builder
	command := exec.CommandContext(ctx, program, args...)
	command.Stdout = &output
	began := time.Now()
	if err := command.Start(); err != nil {
		return pluginRun{}, err
	}
	ended := make(chan error)
	go func() { ended <- command.Wait() }()
	// The peak that the kernel gives for a child that has ended includes its parent's.
	for peak := 0.0; ; {
		select {
		case err := <-ended:
			if isFinding := command.ProcessState.ExitCode() == 1; isFinding {
				err = nil
			}
			return pluginRun{output.String(), millisecondsSince(began), peak}, err
		case <-time.After(10 * time.Millisecond):
			_, highest, _ := residentMiB(command.Process.Pid) // it may have just ended
			peak = max(peak, highest)
		}
	}
}

func (b *bench) buildBaselinePlugin(ctx context.Context) (string, error) {
	source := filepath.Join(b.dir, baselineRelease)
	root, err := process.Root(ctx)
	if err := errors.Join(err, os.Mkdir(source, 0o700)); err != nil {
		return "", err
	}
	for _, words := range [][]string{
		{"git", "-C", root, "archive", "--output=" + source + ".tar", baselineRelease},
		{"tar", "-C", source, "-xf", source + ".tar"},
		{"env", "CGO_ENABLED=0", "go", "build", "-C", source, "-buildvcs=false", "./cmd/kubectl-winfit"},
	} {
		if _, _, err := process.Output(ctx, words[0], words[1:]...); err != nil {
			return "", err
		}
	}
	return filepath.Join(source, "kubectl-winfit"), nil
}

// savedFleet has 500 nodes in 20 pools. A quarter of its workloads are DaemonSets, and a third need a build that no node has.
func savedFleet(workloads int) []byte {
	cluster := []byte(`{apiVersion: winfit.io/v1alpha1, kind: RuntimeClassPolicy, metadata: {name: default}, spec: {images: [
  {match: "*crm*", platforms: ["windows/amd64:ltsc2019"]}, {match: "*shop*", platforms: ["windows/amd64:ltsc2022"]}, {match: "*api*", platforms: [linux/amd64, linux/arm64]}]}}
`)
	for i := range 500 {
		node := fixture.Node(fmt.Sprint([]string{"linux", "2022", "2025"}[i%3], "-", i), fixture.Label("pool", poolName(i)))
		cluster = fmt.Appendf(cluster, "---\napiVersion: v1\nkind: Node\n%s", fixture.Must(yaml.Marshal(node)))
	}
	for i := range workloads {
		kind := []string{"Deployment", "StatefulSet", "Deployment", "DaemonSet"}[i%4]
		image := []string{"legacy/crm:4", "apps/shop:7", "apps/api:3"}[i%3]
		cluster = fmt.Appendf(cluster, "---\napiVersion: apps/v1\nkind: %s\nmetadata: {name: w%d, namespace: n%d}\n", kind, i, i/50)
		cluster = fmt.Appendf(cluster, "spec: {template: {spec: {nodeSelector: {pool: %s}, containers: [{name: a, image: %q}]}}}\n", poolName(i), image)
	}
	return cluster
}

func (b *bench) auditTime(ctx context.Context) error {
	const workloads, rounds = 10_000, 5
	baseline, err := b.buildBaselinePlugin(ctx)
	if err := errors.Join(err, b.write("fleet.yaml", savedFleet(workloads))); err != nil {
		return err
	}
	current := filepath.Join(b.dir, "kubectl-winfit")
	times := map[string][]float64{}
	for range rounds {
		for _, program := range []string{current, baseline} {
			run, err := runPlugin(ctx, program, "audit", "-A", "--cluster", filepath.Join(b.dir, "fleet.yaml"))
			if !strings.Contains(run.output, fmt.Sprint(" of ", workloads, " workloads")) {
				return errors.Join(err, errors.New("the audit did not cover every workload"))
			}
			times[program] = append(times[program], run.milliseconds)
		}
	}
	b.report.ratio("Offline audit of 10,000 workloads on 500 nodes, now / "+baselineRelease, times[current], times[baseline], "ms", 0.5)
	return nil
}

func (b *bench) dumpMemory(ctx context.Context) error {
	const nodes = 5000
	file, err := os.Create(filepath.Join(b.dir, "nodes.yaml"))
	if err != nil {
		return err
	}
	defer file.Close()
	dump := bufio.NewWriter(file)
	fmt.Fprintln(dump, "apiVersion: v1\nitems:")
	for i := range nodes {
		node := realisticNode(i)
		node.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}
		fmt.Fprintf(dump, "%s", fixture.Must(yaml.Marshal([]*corev1.Node{node})))
	}
	fmt.Fprintln(dump, "kind: List")
	if err := dump.Flush(); err != nil {
		return err
	}
	run, err := runPlugin(ctx, filepath.Join(b.dir, "kubectl-winfit"), "matrix", "--cluster", file.Name())
	if !strings.Contains(run.output, fmt.Sprint(nodes/4)) {
		return errors.Join(err, errors.New("the matrix does not count every node"))
	}
	size := float64(fixture.Must(file.Stat()).Size()) / (1 << 20)
	b.report.add("The plugin's peak memory / the size of a dump of 5,000 nodes", fmt.Sprintf("%.1f", run.peakMebibytes/size),
		fmt.Sprintf("%.0f / %.0f MiB, in %.0f ms", run.peakMebibytes, size, run.milliseconds), run.peakMebibytes/size, 8)
	return nil
}
