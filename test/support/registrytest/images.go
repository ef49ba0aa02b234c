package registrytest

import (
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Platforms, as real images state them.
const (
	Linux       = "linux/amd64"
	WS2016      = "windows/amd64:10.0.14393.8519"
	WS2019      = "windows/amd64:10.0.17763.7919"
	WS2022      = "windows/amd64:10.0.20348.4294"
	WS2025      = "windows/amd64:10.0.26100.6899"
	Attestation = "unknown/unknown"
)

// must is for values that only a mistake in a test can make fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Single returns an image with no layers, whose config states a platform.
func Single(platform string) v1.Image {
	p := must(v1.ParsePlatform(platform))
	config := &v1.ConfigFile{OS: p.OS, Architecture: p.Architecture, OSVersion: p.OSVersion, RootFS: v1.RootFS{Type: "layers"}}
	return must(mutate.ConfigFile(empty.Image, config))
}

// Index returns an OCI index with an entry for each platform.
func Index(platforms ...string) v1.ImageIndex { return index(platforms, func(*v1.Platform) {}) }

// DockerList returns the same in Docker's media type.
func DockerList(platforms ...string) v1.ImageIndex {
	return mutate.IndexMediaType(Index(platforms...), types.DockerManifestList)
}

// BareIndex returns an index that leaves the builds to the configs.
func BareIndex(platforms ...string) v1.ImageIndex {
	return index(platforms, func(p *v1.Platform) { p.OSVersion = "" })
}

// Padded returns an index that is longer by some bytes.
func Padded(inner v1.ImageIndex, bytes int) v1.ImageIndex {
	return mutate.Annotations(inner, map[string]string{"padding": strings.Repeat("x", bytes)}).(v1.ImageIndex)
}

// Nested returns an index whose one entry is another.
func Nested(inner v1.ImageIndex) v1.ImageIndex {
	return mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: inner})
}

func index(platforms []string, edit func(*v1.Platform)) v1.ImageIndex {
	var entries []mutate.IndexAddendum
	for _, platform := range platforms {
		p := must(v1.ParsePlatform(platform))
		edit(p)
		entries = append(entries, mutate.IndexAddendum{Add: Single(platform), Descriptor: v1.Descriptor{Platform: p}})
	}
	return mutate.AppendManifests(empty.Index, entries...)
}
