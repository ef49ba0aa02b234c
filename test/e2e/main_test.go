// Package e2e tests the real programs against a real control plane and registry. Only the nodes are simulated.
package e2e

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/winfit/winfit/test/support/process"
)

// bin holds winfit and kubectl-winfit.
var bin string //nolint:gochecknoglobals // TestMain has no other way to reach the tests

func TestMain(m *testing.M) {
	build := process.Build
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		build = process.BuildWithRaceDetector
	}
	var err error
	if bin, err = os.MkdirTemp("", "winfit-e2e-"); err == nil {
		err = build(context.Background(), bin)
	}
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(bin)
	os.Exit(status)
}
