// Command release builds what make dist writes and make image pushes. It needs
// no Docker engine, and downloads no base image.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

type release struct {
	version, out, scratch string
	targets               []target
}

type target struct{ os, arch string }

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "the version to stamp, such as v0.1.0")
	flag.StringVar(&r.out, "out", "dist", "the folder to write")
	helm := flag.String("helm", "helm", "the helm program")
	push := flag.String("push", "", "push the image to this name, and write nothing")
	platforms := flag.String("platforms", "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64", "those of the plugin; the image gets the Linux ones")
	flag.Parse()
	for platform := range strings.SplitSeq(*platforms, ",") {
		goos, arch, _ := strings.Cut(platform, "/")
		r.targets = append(r.targets, target{goos, arch})
	}
	if err := r.run(context.Background(), *helm, *push); err != nil {
		log.Fatal(err)
	}
}

func (r *release) run(ctx context.Context, helm, push string) (err error) {
	if r.version == "" {
		return errors.New("give -version")
	}
	if r.scratch, err = os.MkdirTemp("", "winfit-release-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(r.scratch)) }()
	if push != "" {
		return r.pushImage(ctx, push)
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	err = errors.Join(r.writeChart(ctx, helm), r.writePlugins(ctx), r.writeImages(ctx))
	return errors.Join(err, r.writeChecksums())
}

// tag is the version less its build metadata, which an image's tag cannot hold.
// So a checkout with no tag builds the image that deploy/install.yaml names.
func (r *release) tag() string {
	tag, _, _ := strings.Cut(r.version, "+")
	return tag
}

// writeChart writes the chart and its install.yaml, which both name this release's image.
func (r *release) writeChart(ctx context.Context, helm string) error {
	version := strings.TrimPrefix(r.tag(), "v")
	if err := run(exec.CommandContext(ctx, helm, "package", "deploy/helm/winfit", "--destination", r.out, "--version", version, "--app-version", r.tag())); err != nil {
		return err
	}
	render := exec.CommandContext(ctx, "deploy/render.sh", helm, filepath.Join(r.out, "winfit-"+version+".tgz"))
	render.Stderr = os.Stderr
	manifests, err := render.Output()
	if err != nil {
		return err
	}
	return r.write("install.yaml", manifests)
}

func run(command *exec.Cmd) error {
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	return command.Run()
}

// compile returns a static program.
func (r *release) compile(ctx context.Context, program string, t target) ([]byte, error) {
	fmt.Printf("Building %s for %s/%s\n", program, t.os, t.arch)
	binary := filepath.Join(r.scratch, program)
	command := exec.CommandContext(ctx, "go", "build", "-C", "cmd/"+program, "-trimpath", "-o", binary,
		"-ldflags", "-s -w -X github.com/winfit/winfit/internal/version.stamped="+r.version, ".")
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+t.os, "GOARCH="+t.arch)
	if err := run(command); err != nil {
		return nil, err
	}
	return os.ReadFile(binary)
}

func (r *release) write(name string, content []byte) error {
	return os.WriteFile(filepath.Join(r.out, name), content, 0o644)
}

func (r *release) writeChecksums() error {
	const name = "checksums.txt"
	files, err := os.ReadDir(r.out)
	var sums []byte
	for _, file := range files {
		content, readErr := os.ReadFile(filepath.Join(r.out, file.Name()))
		if err = errors.Join(err, readErr); file.Name() != name {
			sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(content), file.Name())
		}
	}
	return errors.Join(err, r.write(name, sums))
}
