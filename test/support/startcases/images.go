package startcases

import (
	"archive/tar"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/winfit/winfit/test/support/simnode"
)

// Image is the tag of a test image.
type Image string

// The images. No cluster has a node for those of another OS or architecture.
const (
	RightIndex      Image = "index"
	RightSingle     Image = "single"
	Crashing        Image = "crash"
	OtherOSIndex    Image = "other-os-index"
	OtherOSSingle   Image = "other-os-single"
	OtherArchIndex  Image = "other-arch-index"
	OtherArchSingle Image = "other-arch-single"
	// Missing is never pushed.
	Missing Image = "missing"
)

// In returns the image's name in a repository.
func (i Image) In(repository string) string { return repository + ":" + string(i) }

// IsOfWrongPlatform reports whether the image is one of another OS or architecture.
func (i Image) IsOfWrongPlatform() bool { return strings.HasPrefix(string(i), "other-") }

// Images returns them for a Linux node of an architecture. program is an ELF file
// that runs there until it is stopped, and exits with 1 if it is given an argument.
func Images(arch string, program []byte) (map[Image]remote.Taggable, error) {
	otherOS := v1.Platform{OS: "windows", Architecture: "amd64", OSVersion: "10.0.14393.8519"}
	otherArch := v1.Platform{OS: "linux", Architecture: "mips64le"}
	own := v1.Platform{OS: "linux", Architecture: arch}

	right, rightErr := single(own, "app", program)
	crashing, crashingErr := single(own, "app", program, simnode.CrashCommand)
	foreign, foreignErr := single(otherArch, "app", forNoMachine(program))
	// This layer only has the look of a Windows one.
	windows, windowsErr := single(otherOS, "Files/app.exe", []byte("MZ"))
	if err := errors.Join(rightErr, crashingErr, foreignErr, windowsErr); err != nil {
		return nil, err
	}
	return map[Image]remote.Taggable{
		RightSingle: right, RightIndex: indexOf(right, own), Crashing: crashing,
		OtherOSSingle: windows, OtherOSIndex: indexOf(windows, otherOS),
		OtherArchSingle: foreign, OtherArchIndex: indexOf(foreign, otherArch),
	}, nil
}

// forNoMachine returns a program that the kernel takes for another architecture's, and that no emulator on the node would run.
func forNoMachine(program []byte) []byte {
	const machineOffset, none = 18, 0
	foreign := slices.Clone(program)
	binary.LittleEndian.PutUint16(foreign[machineOffset:], none)
	return foreign
}

func single(p v1.Platform, path string, program []byte, args ...string) (v1.Image, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	if err := writer.AddFS(fstest.MapFS{path: {Data: program, Mode: 0o755}}); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil })
	if err != nil {
		return nil, err
	}
	base, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: p.OS, Architecture: p.Architecture, OSVersion: p.OSVersion, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{User: "65532", Entrypoint: []string{"/app"}, Cmd: args},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}

func indexOf(image v1.Image, p v1.Platform) v1.ImageIndex {
	return mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &p}})
}
