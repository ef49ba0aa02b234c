package simnode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/containerd/platforms"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	specs "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"
)

// CrashCommand is the command of an image whose application exits with 1 at once.
const CrashCommand = "crash"

const startError = "StartError"

// containerRuntime stands in for containerd and hcsshim.
type containerRuntime struct {
	registryHost string
	pulled       map[pull]image
}

type pull struct {
	image, hostBuild, hostArch string
	ownBuildOnly               bool
}

// image is one that a node holds.
type image struct {
	// id has the digest that the name led to, which for an index is not that of the entry.
	id     string
	config *v1.ConfigFile
}

// pullFailure is one that trying again would not cure.
type pullFailure string

func (f pullFailure) Error() string { return string(f) }

type exactBuild struct {
	platforms.Matcher
	build string
}

func (m exactBuild) Match(image specs.Platform) bool {
	return m.Matcher.Match(image) && strings.HasPrefix(image.OSVersion, m.build)
}

func matcherOf(node Node) platforms.Matcher {
	matcher := platforms.NewMatcher(specs.Platform{OS: node.os(), Architecture: node.arch(), OSVersion: node.Build})
	if node.OwnBuildOnly {
		return exactBuild{matcher, node.Build}
	}
	return matcher
}

// sandboxFault returns why a node cannot make a pod's sandbox, or "".
func sandboxFault(node Node, handler string) string {
	_, inVM := node.VMs[handler]
	inProcess := handler == "runhcs-wcow-process" && node.os() == "windows"
	switch {
	case node.PauseUnfit:
		return `failed to get sandbox image "pause": no match for platform in manifest`
	case handler == "", inVM, inProcess:
		return ""
	default:
		return fmt.Sprintf("no runtime for %q is configured", handler)
	}
}

// run returns how a container of an image ends at once, or nil if it runs.
func run(pulled image, node Node, handler string, hostProcess bool) *corev1.ContainerStateTerminated {
	notStarted := func(message string) *corev1.ContainerStateTerminated {
		return &corev1.ContainerStateTerminated{Reason: startError, ExitCode: 128, Message: message}
	}
	config := pulled.config
	platform := specs.Platform{OS: config.OS, Architecture: config.Architecture, OSVersion: config.OSVersion}
	buildFits := hostProcess || matcherOf(node).Match(platform)
	if vmBuild, inVM := node.VMs[handler]; inVM {
		buildFits = strings.HasPrefix(config.OSVersion, vmBuild)
	}
	switch {
	case config.OS != node.os():
		return notStarted("failed to create containerd task: its program was not found")
	case node.os() == "windows" && !buildFits:
		return notStarted("The container operating system does not match the host operating system.")
	case !buildFits, slices.Contains(config.Config.Cmd, CrashCommand):
		// A program of another architecture looks like one that crashes.
		return &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1}
	default:
		return nil
	}
}

func (r *containerRuntime) pull(ctx context.Context, node Node, reference string) (image, error) {
	key := pull{reference, node.Build, node.arch(), node.OwnBuildOnly}
	if held, ok := r.pulled[key]; ok {
		return held, nil
	}
	pulled, err := r.fetch(ctx, reference, matcherOf(node))
	if err == nil {
		r.pulled[key] = pulled
	}
	return pulled, err
}

// fetch picks from an index by the host, whatever the handler, and takes a single manifest as it is.
func (r *containerRuntime) fetch(ctx context.Context, reference string, host platforms.Matcher) (image, error) {
	written, err := name.ParseReference(reference)
	if err != nil {
		return image{}, pullFailure("invalid image name")
	}
	local, err := name.ParseReference(strings.Replace(written.Name(), written.Context().RegistryStr(), r.registryHost, 1), name.Insecure)
	if err != nil {
		return image{}, err
	}
	found, err := remote.Get(local, remote.WithContext(ctx))
	if reply, ok := errors.AsType[*transport.Error](err); ok && reply.StatusCode == http.StatusNotFound {
		return image{}, pullFailure("not found")
	} else if err != nil {
		return image{}, err
	}
	chosen, err := choose(found, host)
	if err != nil {
		return image{}, err
	}
	config, err := chosen.ConfigFile()
	return image{id: written.Context().Digest(found.Digest.String()).Name(), config: config}, err
}

// choose takes the highest version among an index's matches, as containerd 2.1.6 and later do.
func choose(found *remote.Descriptor, host platforms.Matcher) (v1.Image, error) {
	if !found.MediaType.IsIndex() {
		return found.Image()
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	matches := slices.DeleteFunc(slices.Clone(manifest.Manifests), func(entry v1.Descriptor) bool {
		p := entry.Platform
		return p == nil || !host.Match(specs.Platform{OS: p.OS, Architecture: p.Architecture, OSVersion: p.OSVersion})
	})
	if len(matches) == 0 {
		return nil, pullFailure("no match for platform in manifest")
	}
	best := slices.MaxFunc(matches, func(a, b v1.Descriptor) int { return cmp.Compare(a.Platform.OSVersion, b.Platform.OSVersion) })
	return index.Image(best.Digest)
}
