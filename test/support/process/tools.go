package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Root returns the checkout's top folder.
func Root(ctx context.Context) (string, error) {
	module, _, err := Output(ctx, "go", "env", "GOMOD")
	return filepath.Dir(strings.TrimSpace(module)), err
}

// Tool returns the folder of a tool of test/tools, and installs it if need be.
func Tool(ctx context.Context, tool string) (string, error) { return ToolAt(ctx, tool, "") }

// ToolAt is Tool for a version other than the usual one.
func ToolAt(ctx context.Context, tool, version string) (string, error) {
	root, err := Root(ctx)
	if err != nil {
		return "", err
	}
	command := exec.CommandContext(ctx, filepath.Join(root, "test", "tools", "install.sh"), tool, version)
	command.Stderr = os.Stderr
	folder, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("installing %s: %w", tool, err)
	}
	return strings.TrimSpace(string(folder)), nil
}

// Build compiles winfit and kubectl-winfit into a folder, with no cgo, as a release has them.
func Build(ctx context.Context, folder string) error {
	return build(ctx, folder, "CGO_ENABLED=0", "./cmd/...")
}

// BuildWithRaceDetector is Build with the detector in winfit. The plugin does without, which saves minutes of compiling.
func BuildWithRaceDetector(ctx context.Context, folder string) error {
	return errors.Join(build(ctx, folder, "CGO_ENABLED=1", "-race", "./cmd/winfit"), build(ctx, folder, "CGO_ENABLED=0", "./cmd/kubectl-winfit"))
}

func build(ctx context.Context, folder, setting string, args ...string) error {
	root, err := Root(ctx)
	if err == nil {
		_, _, err = Output(ctx, "env", append([]string{setting, "go", "build", "-C", root, "-o", folder + "/"}, args...)...)
	}
	return err
}
