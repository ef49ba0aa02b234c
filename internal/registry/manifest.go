package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
	"github.com/winfit/winfit/policy/text"
)

const (
	// maxEntries counts those of nested indexes too.
	maxEntries     = 256
	maxNesting     = 3
	longestVariant = 16
)

// manifest is an index if it has Manifests.
type manifest struct {
	// Manifests is an array, so that the decoder drops what is past the limit instead of building it.
	Manifests *[maxEntries + 1]json.RawMessage `json:"manifests"`
	Config    descriptor                       `json:"config"`
	// Layers holds only the first few, which are the base image's.
	Layers [4]struct {
		URLs [1]string `json:"urls"`
	} `json:"layers"`

	// A manifest of schema 1 has its architecture, and no config.
	SchemaVersion json.RawMessage `json:"schemaVersion"`
	Architecture  string          `json:"architecture"`
}

func (m *manifest) hasForeignLayers() bool {
	for _, layer := range m.Layers {
		if layer.URLs[0] != "" {
			return true
		}
	}
	return false
}

// isManifest tells a manifest of any kind, even a broken one, from some other page.
func isManifest(body []byte) bool {
	var fields struct{ SchemaVersion, Manifests, Config json.RawMessage }
	if json.Unmarshal(body, &fields) != nil {
		return false
	}
	return len(fields.SchemaVersion)+len(fields.Manifests)+len(fields.Config) > 0
}

func (m *manifest) entries() []json.RawMessage {
	return slices.DeleteFunc(m.Manifests[:], func(entry json.RawMessage) bool { return entry == nil })
}

type descriptor struct {
	MediaType   types.MediaType   `json:"mediaType"`
	Digest      digest.Digest     `json:"digest"`
	Platform    *declaredPlatform `json:"platform"`
	Annotations struct {
		ReferenceType string `json:"vnd.docker.reference.type"`
	} `json:"annotations"`
}

func (d *descriptor) isAttestation() bool {
	if d.Annotations.ReferenceType == "attestation-manifest" {
		return true
	}
	return d.Platform != nil && d.Platform.OS == "unknown"
}

// declaredPlatform is spelt alike in an index entry and in a config.
type declaredPlatform struct {
	OS           string `json:"os"`
	Architecture string `json:"architecture"`
	OSVersion    string `json:"os.version"`
	Variant      string `json:"variant"`
}

func overLimit(what string) *failure {
	return failf(Invalid, "it has %s, which is over winfit's limit; list it in the policy's images", what)
}

func malformed(cause string) *failure {
	return failf(Invalid, "the registry's reply is not a valid image (%s); push the image again", cause)
}

// walker gathers an image's platforms. Unlike a puller, it wants them all.
type walker struct {
	fetch func(ctx context.Context, kind string, want digest.Digest) ([]byte, error)
	// isCopy is set for an image that is not read where its publisher put it.
	isCopy bool
	// check, if set, completes an entry that is known from the index alone.
	check func(context.Context, *platform.Entry)

	image   platform.Image
	entries int
}

func (w *walker) read(ctx context.Context, top []byte) (platform.Image, error) {
	if err := w.walk(ctx, top, platform.Entry{}, 0); err != nil {
		return platform.Image{}, err
	}
	if len(w.image.Entries) == 0 {
		return platform.Image{}, &failure{result: Invalid, message: podimages.ErrNoPlatform.Error(), cause: podimages.ErrNoPlatform}
	}
	return w.image, nil
}

// walk takes what the index says of the manifest, if it is in one.
func (w *walker) walk(ctx context.Context, body []byte, listed platform.Entry, depth int) error {
	var m manifest
	if json.Unmarshal(body, &m) != nil {
		return malformed("a manifest is not JSON of the right shape")
	}
	if string(m.SchemaVersion) == "1" && m.Architecture != "" {
		w.addSchema1(m.Architecture, listed)
		return nil
	}
	if m.Manifests == nil {
		listed.HasForeignLayers = w.isCopy && m.hasForeignLayers()
		return w.readConfig(ctx, m.Config, listed)
	}
	w.image.Index = true
	entries := m.entries()
	w.entries += len(entries)
	if w.entries > maxEntries {
		return overLimit(fmt.Sprintf("more than %d index entries", maxEntries))
	}
	if depth == maxNesting {
		return overLimit(fmt.Sprintf("more than %d levels of nested indexes", maxNesting))
	}
	for _, raw := range entries {
		var entry descriptor
		if json.Unmarshal(raw, &entry) != nil || entry.Digest.Validate() != nil {
			return malformed("an index entry has no valid digest, or is not of the right shape")
		}
		if err := w.visit(ctx, entry, depth); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) visit(ctx context.Context, entry descriptor, depth int) error {
	declared := entry.Platform
	if entry.isAttestation() {
		return nil
	}
	listed := platform.Entry{Digest: entry.Digest.String(), Unlisted: declared == nil || declared.OS == ""}
	if !listed.Unlisted && !entry.MediaType.IsIndex() {
		var ok bool
		if listed.Platform, ok = declared.parse(); !ok {
			return nil
		}
		listed.BuildInIndex = listed.Build != 0
		listed.Variant = text.Truncate(strings.ToLower(declared.Variant), longestVariant)
		if listed.OS != platform.Windows || listed.BuildInIndex {
			w.addListed(ctx, listed)
			return nil
		}
		if declared.OSVersion != "" {
			// containerd matches a malformed version with no host.
			return nil
		}
	}
	body, err := w.part(ctx, "manifests", entry.Digest)
	if err != nil {
		return err
	}
	return w.walk(ctx, body, listed, depth+1)
}

func (w *walker) addListed(ctx context.Context, entry platform.Entry) {
	if w.check != nil {
		w.check(ctx, &entry)
	}
	w.image.Entries = append(w.image.Entries, entry)
}

// addSchema1 takes the image for Linux, since that format is older than Windows containers.
func (w *walker) addSchema1(architecture string, listed platform.Entry) {
	declared := declaredPlatform{OS: string(platform.Linux), Architecture: architecture}
	if p, ok := declared.parse(); ok {
		listed.Platform = p
		w.image.IsSchema1 = true
		w.image.Entries = append(w.image.Entries, listed)
	}
}

func (w *walker) readConfig(ctx context.Context, config descriptor, listed platform.Entry) error {
	// Signatures, charts and other artifacts have a config of another type, or none.
	ofImage := config.MediaType.IsConfig() || slices.Contains([]string{"", "application/octet-stream"}, string(config.MediaType))
	if config.Digest == "" || !ofImage {
		return nil
	}
	body, err := w.part(ctx, "blobs", config.Digest)
	if err != nil {
		return err
	}
	var declared declaredPlatform
	if json.Unmarshal(body, &declared) != nil {
		return malformed("a config is not JSON of the right shape")
	}
	if p, ok := declared.parse(); ok {
		listed.Platform = p
		w.image.Entries = append(w.image.Entries, listed)
	}
	return nil
}

func (w *walker) part(ctx context.Context, kind string, id digest.Digest) ([]byte, error) {
	body, err := w.fetch(ctx, kind, id)
	if err == nil {
		return body, nil
	}
	if failed := classify(err, ""); failed.result == NotFound && !failed.isPage {
		return nil, malformed("it lacks a manifest or config that the image names")
	}
	return nil, err
}

// parse refuses words that no node could have as a label, since they may end up in an affinity.
func (s *declaredPlatform) parse() (platform.Platform, bool) {
	p := platform.Platform{OS: platform.OS(strings.ToLower(s.OS)), Arch: platform.ParseArch(s.Architecture)}
	if parts := strings.SplitN(s.OSVersion, ".", 4); p.OS == platform.Windows && len(parts) >= 3 {
		p.Build, _ = platform.ParseVersion(strings.Join(parts[:3], "."))
	}
	if p.OS == "" || p.OS == "unknown" {
		return p, false
	}
	// Both may become the value of a selector.
	faults := slices.Concat(validation.IsValidLabelValue(string(p.OS)), validation.IsValidLabelValue(string(p.Arch)))
	return p, len(faults) == 0
}
