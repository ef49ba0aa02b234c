package crd_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"testing"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/winfit/winfit/cmd/kubectl-winfit/internal/crd"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
)

func decode(t *testing.T, spec string) (*v1alpha1.PolicySpec, error) {
	decoded, err := crd.Decode(t.Context(), fixture.Must(yaml.YAMLToJSON([]byte(
		`{apiVersion: winfit.io/v1alpha1, kind: RuntimeClassPolicy, metadata: {name: default}, spec: {`+spec+`}}`))))
	if err != nil {
		return nil, err
	}
	return &decoded.Spec, nil
}

func TestTheCRDAndGoHaveTheSameDefaults(t *testing.T) {
	const spec = "hyperV: {nodeSelector: {}}"
	stored, err := decode(t, spec)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	NewWithT(t).Expect(json.Marshal(stored)).To(MatchJSON(fixture.Must(json.Marshal(fixture.Spec(spec).WithDefaults()))))
}

func TestTheCRDAndGoReadTheSameBuilds(t *testing.T) {
	g := NewWithT(t)
	spellings := []string{"1809", `"1809"`, "LtSc2022", "20h2", "23H2", "10000", "99999", `"99999"`, "10.0.99999.1234567890123"}
	for _, build := range platform.KnownBuilds() {
		number := fmt.Sprint(uint32(build))
		spellings = append(spellings, build.String(), strconv.Quote(build.String()), number, strconv.Quote(number), build.Version(), cmp.Or(build.Tag(), number))
	}
	for _, spelling := range spellings {
		spec, err := decode(t, "pools: [{build: "+spelling+"}]")
		g.Expect(err).NotTo(HaveOccurred(), spelling)
		g.Expect(policy.Compile(spec)).Error().NotTo(HaveOccurred(), spelling)
	}
	for _, spelling := range []string{"2021", "9999", "100000", "-20348", `"09999"`, "2022x", "atsc2022", "10.0.20348.", "10.0.20348.x", "10.0.203480", `""`} {
		g.Expect(decode(t, "pools: [{build: "+spelling+"}]")).Error().To(MatchError(ContainSubstring("spec.pools[0].build")), spelling)
	}
	spec, err := decode(t, `pools: [{build: 2022}, {build: 20348}, {build: LTSC2019}, {build: 1809}, {build: 23h2}, {build: 10.0.26200.1}],
	  images: [{match: "*", platforms: [linux, linux/arm/v7, "Windows/amd64:20H2", "windows:99999"]}]`)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(policy.Compile(spec)).Error().NotTo(HaveOccurred())
}

func TestAMisspeltFieldIsNamed(t *testing.T) {
	NewWithT(t).Expect(decode(t, "hyperv: {}")).Error().To(MatchError(ContainSubstring("no field spec.hyperv")))
}
