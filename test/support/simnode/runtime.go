package simnode

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/containerd/platforms"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
	specs "github.com/opencontainers/image-spec/specs-go/v1"
	corev1 "k8s.io/api/core/v1"
)

// containerRuntime stands in for containerd and hcsshim.
type containerRuntime struct {
	registryHost string
	pulled       map[pull]specs.Platform
}

type pull struct {
	image, hostBuild, hostArch string
	ownBuildOnly               bool
}

// startFailure is a container that will not start, as its pod's status shows it.
type startFailure struct {
	phase           corev1.PodPhase
	reason, message string
}

func (f *startFailure) Error() string { return f.message }

func pullFailure(message string) error {
	return &startFailure{corev1.PodPending, "ImagePullBackOff", message}
}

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

func (r *containerRuntime) start(ctx context.Context, node Node, handler string, hostProcess bool, container corev1.Container) error {
	vmBuild, inVM := node.VMs[handler]
	if !inVM && handler != "" && (handler != "runhcs-wcow-process" || node.Build == "") {
		return &startFailure{corev1.PodPending, "ContainerCreating", fmt.Sprintf("no runtime for %q is configured", handler)}
	}
	key := pull{container.Image, node.Build, node.arch(), node.OwnBuildOnly}
	image, cached := r.pulled[key]
	if !cached {
		var err error
		if image, err = r.pull(ctx, container.Image, matcherOf(node)); err != nil {
			return err
		}
		r.pulled[key] = image
	}
	switch {
	case image.OS != node.os():
		return pullFailure("a " + image.OS + " image cannot be unpacked on " + node.os())
	case hostProcess, inVM && strings.HasPrefix(image.OSVersion, vmBuild), !inVM && matcherOf(node).Match(image):
		return nil
	default:
		return &startFailure{corev1.PodRunning, "CrashLoopBackOff", "the container's OS does not match the host's"}
	}
}

// pull returns the platform in the config that containerd would get. It picks
// from an index by the host, whatever the handler, and takes a single manifest as it is.
func (r *containerRuntime) pull(ctx context.Context, image string, host platforms.Matcher) (specs.Platform, error) {
	written, err := name.ParseReference(image)
	if err != nil {
		return specs.Platform{}, pullFailure("invalid image name")
	}
	local, err := name.ParseReference(strings.Replace(written.Name(), written.Context().RegistryStr(), r.registryHost, 1), name.Insecure)
	if err != nil {
		return specs.Platform{}, err
	}
	found, err := remote.Get(local, remote.WithContext(ctx))
	if reply, ok := errors.AsType[*transport.Error](err); ok && reply.StatusCode == http.StatusNotFound {
		return specs.Platform{}, pullFailure("not found")
	} else if err != nil {
		return specs.Platform{}, err
	}
	if !found.MediaType.IsIndex() {
		return platformOf(found.Image())
	}
	index, err := found.ImageIndex()
	if err != nil {
		return specs.Platform{}, err
	}
	return choose(index, host)
}

// choose takes the highest version among the matches, as containerd 2.1.6 and later do.
func choose(index v1.ImageIndex, host platforms.Matcher) (specs.Platform, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return specs.Platform{}, err
	}
	var best *v1.Descriptor
	for _, entry := range manifest.Manifests {
		if p := entry.Platform; p != nil && host.Match(specs.Platform{OS: p.OS, Architecture: p.Architecture, OSVersion: p.OSVersion}) &&
			(best == nil || p.OSVersion > best.Platform.OSVersion) {
			best = &entry
		}
	}
	if best == nil {
		return specs.Platform{}, pullFailure("no match for platform in manifest")
	}
	return platformOf(index.Image(best.Digest))
}

func platformOf(image v1.Image, err error) (specs.Platform, error) {
	if err != nil {
		return specs.Platform{}, err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return specs.Platform{}, err
	}
	return specs.Platform{OS: config.OS, Architecture: config.Architecture, OSVersion: config.OSVersion}, nil
}
