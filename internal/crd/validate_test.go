package crd_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/internal/crd"
	"github.com/winfit/winfit/internal/fixture"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
)

func decode(t *testing.T, spec string) (*v1alpha1.PolicySpec, error) {
	return crd.Decode(t.Context(), fixture.Must(yaml.YAMLToJSON([]byte(
		`{apiVersion: winfit.io/v1alpha1, kind: RuntimeClassPolicy, metadata: {name: default}, spec: {`+spec+`}}`))))
}

func TestTheCRDAndGoHaveTheSameDefaults(t *testing.T) {
	const spec = "hyperV: {nodeSelector: {}}"
	stored, err := decode(t, spec)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(json.Marshal(stored)).To(MatchJSON(fixture.Must(json.Marshal(fixture.Spec(spec).WithDefaults()))))
}

func TestTheCRDAndGoReadTheSameBuilds(t *testing.T) {
	g := NewWithT(t)
	for _, build := range platform.KnownBuilds() {
		_, err := decode(t, `compatibility: [{host: "`+build.String()+`", runs: [2022]}, {host: `+build.Version()+`.1, runs: [2022]}]`)
		g.Expect(err).To(MatchError(ContainSubstring("same host build")), build.String())
	}
	spec, err := decode(t, `pools: [{build: 2022}, {build: 20348}, {build: LTSC2019}, {build: 1809}, {build: 23h2}, {build: 10.0.26200.1}],
	  images: [{match: "*", platforms: [linux, linux/arm/v7, "Windows/amd64:20H2", "windows:99999"]}]`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(policy.Compile(spec)).Error().NotTo(HaveOccurred())
}

func TestAMisspeltFieldIsNamed(t *testing.T) {
	NewWithT(t).Expect(decode(t, "hyperv: {}")).Error().To(MatchError(ContainSubstring("no field spec.hyperv")))
}
