package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winfit/winfit/policy/platform"
)

const (
	// maxEntries counts those of nested indexes too.
	maxEntries = 256
	maxNesting = 3
)

// manifest is an index if it has Manifests.
type manifest struct {
	Manifests []json.RawMessage `json:"manifests"`
	Config    descriptor        `json:"config"`
}

type descriptor struct {
	MediaType   types.MediaType   `json:"mediaType"`
	Digest      digest.Digest     `json:"digest"`
	Platform    *statedPlatform   `json:"platform"`
	Annotations map[string]string `json:"annotations"`
}

// statedPlatform is spelt alike in an index entry and in a config.
type statedPlatform struct {
	OS           string `json:"os"`
	Architecture string `json:"architecture"`
	OSVersion    string `json:"os.version"`
}

func overLimit(what string) *failure {
	return failf(Invalid, "it has %s, which is over winfit's limit; list it in the policy's images", what)
}

func malformed(cause string) *failure {
	return failf(Invalid, "the registry's reply is not a valid image (%s); push the image again", cause)
}

// walker gathers an image's platforms. Unlike a puller, it wants them all.
type walker struct {
	fetch   func(ctx context.Context, kind string, want digest.Digest) ([]byte, error)
	image   platform.Image
	entries int
}

func (w *walker) read(ctx context.Context, top []byte) (platform.Image, error) {
	if err := w.walk(ctx, top, "", 0); err != nil {
		return platform.Image{}, err
	}
	if len(w.image.Entries) == 0 {
		return platform.Image{}, failf(Invalid, "it names no usable platform, so it may not be a container image; check its name")
	}
	return w.image, nil
}

func (w *walker) walk(ctx context.Context, body []byte, id digest.Digest, depth int) error {
	var m manifest
	if json.Unmarshal(body, &m) != nil {
		return malformed("a manifest is not JSON of the right shape")
	}
	if m.Manifests == nil {
		return w.readConfig(ctx, m.Config, id)
	}
	w.image.Index = true
	if w.entries += len(m.Manifests); w.entries > maxEntries {
		return overLimit(fmt.Sprintf("more than %d index entries", maxEntries))
	}
	if depth == maxNesting {
		return overLimit(fmt.Sprintf("more than %d levels of nested indexes", maxNesting))
	}
	for _, text := range m.Manifests {
		var entry descriptor
		if json.Unmarshal(text, &entry) != nil || entry.Digest.Validate() != nil {
			return malformed("an index entry has no valid digest, or is not of the right shape")
		}
		if err := w.visit(ctx, entry, depth); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visit(ctx context.Context, entry descriptor, depth int) error {
	stated := entry.Platform
	if entry.Annotations["vnd.docker.reference.type"] == "attestation-manifest" || stated != nil && stated.OS == "unknown" {
		return nil
	}
	if stated != nil && stated.OS != "" && !entry.MediaType.IsIndex() {
		p, ok := stated.parse()
		if !ok {
			return nil
		}
		if p.OS != platform.Windows || stated.OSVersion != "" {
			// containerd matches a malformed version with no host.
			if p.OS != platform.Windows || p.Build != 0 {
				w.image.Entries = append(w.image.Entries, platform.Entry{Platform: p, Digest: entry.Digest.String(), BuildInIndex: p.Build != 0})
			}
			return nil
		}
	}
	body, err := w.part(ctx, "manifests", entry.Digest)
	if err != nil {
		return err
	}
	return w.walk(ctx, body, entry.Digest, depth+1)
}

func (w *walker) readConfig(ctx context.Context, config descriptor, id digest.Digest) error {
	// Signatures, charts and other artifacts have a config of another type, or none.
	if config.Digest == "" || config.MediaType != "" && !config.MediaType.IsConfig() && config.MediaType != "application/octet-stream" {
		return nil
	}
	body, err := w.part(ctx, "blobs", config.Digest)
	if err != nil {
		return err
	}
	var stated statedPlatform
	if json.Unmarshal(body, &stated) != nil {
		return malformed("a config is not JSON of the right shape")
	}
	if p, ok := stated.parse(); ok {
		w.image.Entries = append(w.image.Entries, platform.Entry{Platform: p, Digest: id.String()})
	}
	return nil
}

func (w *walker) part(ctx context.Context, kind string, id digest.Digest) ([]byte, error) {
	body, err := w.fetch(ctx, kind, id)
	if err != nil && classify(err, "").result == NotFound {
		return nil, malformed("it lacks a manifest or config that the image names")
	}
	return body, err
}

// parse refuses words that no node could have as a label, since they may end up in an affinity.
func (s *statedPlatform) parse() (platform.Platform, bool) {
	p := platform.Platform{OS: platform.OS(strings.ToLower(s.OS)), Arch: platform.ParseArch(s.Architecture)}
	if parts := strings.SplitN(s.OSVersion, ".", 4); p.OS == platform.Windows && len(parts) >= 3 {
		p.Build, _ = platform.ParseVersion(strings.Join(parts[:3], "."))
	}
	return p, p.OS != "" && p.OS != "unknown" &&
		len(validation.IsValidLabelValue(string(p.OS))) == 0 && len(validation.IsValidLabelValue(string(p.Arch))) == 0
}
