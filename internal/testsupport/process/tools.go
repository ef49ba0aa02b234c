package process

import (
	"context"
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

// Build compiles winfit and kubectl-winfit into a folder.
func Build(ctx context.Context, folder string, flags ...string) error {
	root, err := Root(ctx)
	if err == nil {
		_, _, err = Output(ctx, "go", append(append([]string{"build", "-C", root, "-o", folder + "/"}, flags...), "./cmd/...")...)
	}
	return err
}
