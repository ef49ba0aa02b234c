package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"strings"
)

const krewHeader = `apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: winfit
spec:
  version: %s
  homepage: https://github.com/winfit/winfit
  shortDescription: Show where Windows and Linux pods will run
  description: |
    Explains, audits, plans and pins the placement of pods in a cluster of Linux
    and Windows nodes, from their images. Only its move and verify commands write to a cluster.
  platforms:
`

const krewPlatform = `    - selector:
        matchLabels: {os: %s, arch: %s}
      uri: https://github.com/winfit/winfit/releases/download/%s/%s
      sha256: "%x"
      bin: %s
`

// file is a folder if its name ends in a slash.
type file struct {
	name    string
	mode    int64
	content []byte
}

// tarOf records no times or owners, so that equal sources give equal archives.
func tarOf(files ...file) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: f.mode, Size: int64(len(f.content))}
		if strings.HasSuffix(f.name, "/") {
			header.Typeflag = tar.TypeDir
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}

// writeArchive returns the checksum of what it wrote.
func (r *release) writeArchive(name string, files ...file) ([sha256.Size]byte, error) {
	archive, err := tarOf(files...)
	var compressed bytes.Buffer
	compressor := gzip.NewWriter(&compressed)
	_, writeErr := compressor.Write(archive)
	err = errors.Join(err, writeErr, compressor.Close(), r.write(name, compressed.Bytes()))
	return sha256.Sum256(compressed.Bytes()), err
}

// writePlugins packs the same program for kubectl and for Helm.
func (r *release) writePlugins(ctx context.Context) error {
	license, licenseErr := os.ReadFile("LICENSE")
	forHelm, err := os.ReadFile("deploy/helm-plugin/plugin.yaml")
	if err := errors.Join(licenseErr, err); err != nil {
		return err
	}
	forHelm = bytes.Replace(forHelm, []byte("0.0.0"), []byte(strings.TrimPrefix(r.tag(), "v")), 1)
	krew := fmt.Appendf(nil, krewHeader, r.tag())
	for _, t := range r.targets {
		program := file{name: "kubectl-winfit", mode: 0o755}
		if program.content, err = r.compile(ctx, program.name, t); err != nil {
			return err
		}
		if t.os == "windows" {
			program.name += ".exe"
		}
		name := fmt.Sprintf("kubectl-winfit_%s_%s.tar.gz", t.os, t.arch)
		sum, err := r.writeArchive(name, program, file{"LICENSE", 0o644, license})
		// Helm wants a folder that is named as the archive is.
		folder := fmt.Sprintf("helm-winfit_%s_%s", t.os, t.arch)
		_, helmErr := r.writeArchive(folder+".tgz",
			file{folder + "/" + program.name, program.mode, program.content}, file{folder + "/LICENSE", 0o644, license}, file{folder + "/plugin.yaml", 0o644, forHelm})
		if err := errors.Join(err, helmErr); err != nil {
			return err
		}
		krew = fmt.Appendf(krew, krewPlatform, t.os, t.arch, r.tag(), name, sum, program.name)
	}
	return r.write("krew.yaml", krew)
}
