package main

import (
	"bytes"
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// caRoots returns Mozilla's roots. Those of the build machine may include a company's or a proxy's.
func caRoots() []byte {
	var roots []byte
	for root := range bundle.Roots() {
		// A PEM file cannot carry a root's constraint.
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}

// image is the same as the Dockerfile's.
func (r *release) image(ctx context.Context, t target) (v1.Image, error) {
	binary, err := r.compile(ctx, "winfit", t)
	if err != nil {
		return nil, err
	}
	login, err := r.compile(ctx, "winfit-cloud-login", t)
	if err != nil {
		return nil, err
	}
	archive, err := tarOf(file{"winfit", 0o755, binary}, file{"winfit-cloud-login", 0o755, login},
		file{name: "etc/", mode: 0o755}, file{name: "etc/ssl/", mode: 0o755}, file{name: "etc/ssl/certs/", mode: 0o755},
		file{"etc/ssl/certs/ca-certificates.crt", 0o644, caRoots()})
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: t.os, Architecture: t.arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
		User: "65532:65532", Entrypoint: []string{"/winfit"},
		Labels: map[string]string{"org.opencontainers.image.source": "https://github.com/winfit/winfit", "org.opencontainers.image.version": r.version},
	}})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func (r *release) eachImage(ctx context.Context, use func(target, v1.Image) error) error {
	for _, t := range r.targets {
		if t.os != "linux" {
			continue
		}
		image, err := r.image(ctx, t)
		if err == nil {
			err = use(t, image)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// writeImages writes archives that docker load and ctr import take, named as the chart's default image.
func (r *release) writeImages(ctx context.Context) error {
	return r.eachImage(ctx, func(t target, image v1.Image) error {
		return crane.Save(image, "registry.example.com/winfit:"+r.tag(), filepath.Join(r.out, fmt.Sprintf("winfit-image_%s_%s.tar", t.os, t.arch)))
	})
}

func (r *release) pushImage(ctx context.Context, to string) error {
	reference, err := name.ParseReference(to, name.WithDefaultTag(r.tag()))
	if err != nil {
		return err
	}
	index := mutate.IndexMediaType(empty.Index, types.DockerManifestList)
	err = r.eachImage(ctx, func(t target, image v1.Image) error {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: t.os, Architecture: t.arch}}})
		return nil
	})
	if err == nil {
		err = remote.WriteIndex(reference, index, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))
	}
	if err == nil {
		fmt.Printf("Pushed %s. Install it with:\n  helm install winfit deploy/helm/winfit -n winfit-system --create-namespace --set image.repository=%s --set image.tag=%s\n",
			reference.Name(), reference.Context(), reference.Identifier())
	}
	return err
}
