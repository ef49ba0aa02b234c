// Package manifest reads Kubernetes objects from files as people keep them, and edits them in place.
package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/winfit/winfit/policy/text"
)

// Sources are the values of kubectl's -f, -R and -k.
type Sources struct {
	Paths     []string
	Recursive bool
	Kustomize string
	Stdin     io.Reader
}

// Read returns the files in the order given, and a folder's in name order.
func (s Sources) Read() ([]*File, error) {
	if s.Kustomize != "" {
		file, err := kustomize(s.Kustomize)
		if err != nil {
			return nil, err
		}
		file.path = kustomizationFile(s.Kustomize)
		file.isGenerated = true
		return []*File{file}, nil
	}
	var files []*File
	for _, path := range s.Paths {
		names, err := s.expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			file, err := s.open(name)
			if err != nil {
				return nil, err
			}
			file.path = name
			files = append(files, file)
		}
	}
	return files, nil
}

// ReadManifests is Read for -f and -k. Files with no object at all most likely come from a step that failed.
func (s Sources) ReadManifests() ([]*File, error) {
	files, err := s.Read()
	if err != nil || slices.ContainsFunc(files, (*File).hasContent) {
		return files, err
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Name
	}
	return nil, fmt.Errorf("there is no object in %s; "+
		"check the command that wrote it, and never redirect output to a file that is being read", text.FirstFew(names, 3))
}

// IsEmpty reports whether neither -f nor -k was given.
func (s Sources) IsEmpty() bool { return len(s.Paths) == 0 && s.Kustomize == "" }

// expand takes a pattern too, since Windows shells pass it on as it is.
func (s Sources) expand(pattern string) (names []string, _ error) {
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil && strings.ContainsAny(pattern, "*?[") {
		if paths, err = filepath.Glob(pattern); err != nil || len(paths) == 0 {
			return nil, fmt.Errorf("no file matches the pattern %s", pattern)
		}
	}
	for _, path := range paths {
		more, err := s.filesIn(path)
		if err != nil {
			return nil, err
		}
		names = append(names, more...)
	}
	return names, nil
}

func (s Sources) filesIn(path string) ([]string, error) {
	if path == Stdin {
		return []string{path}, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, nil //nolint:nilerr // opening it gives the error
	}
	var names []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", path, err)
		case name == ".":
		case entry.IsDir():
			if !s.Recursive {
				return fs.SkipDir
			}
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			names = append(names, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s holds no .yaml, .yml or .json file; for those in its subfolders, add -R", path)
	}
	return names, err
}

func (s Sources) open(path string) (*File, error) {
	if path == Stdin {
		return read("standard input", s.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return read(path, file)
}

func read(name string, source io.Reader) (*File, error) {
	raw, err := io.ReadAll(io.LimitReader(source, maxFileBytes+1))
	if len(raw) > maxFileBytes {
		return nil, fmt.Errorf("%s is over the limit of 64 MiB; split it into several files", name)
	}
	text, mark, decodeErr := decodeText(raw)
	if err := errors.Join(err, decodeErr); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	file, err := Parse(name, text)
	if err != nil {
		return nil, err
	}
	file.mark = mark
	return file, nil
}

// kustomizationFile is what a CI system can show a problem in.
func kustomizationFile(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		path := filepath.Join(folder, name)
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return folder
}

func kustomize(folder string) (*File, error) {
	var text []byte
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(limitedFiles{filesys.MakeFsOnDisk()}, folder)
	if err == nil {
		text, err = resources.AsYaml()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", folder, err)
	}
	return Parse(folder, string(text))
}
