package images_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/images"
	"github.com/winfit/winfit/policy"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/registrytest"
)

func TestAnImageIsReadOnlyFromALoopbackRegistryThatThePolicyNames(t *testing.T) {
	g, registry := NewWithT(t), fixture.Must(registrytest.Start(t.TempDir(), registrytest.Setup{}))
	t.Cleanup(registry.Close)
	g.Expect(registry.Push("crm:4", registrytest.Index(registrytest.WS2019))).To(Succeed())
	reader := images.NewReader(nil)
	t.Cleanup(reader.Close)
	read := func(registries ...v1alpha1.Registry) policy.Answer {
		name := registry.Host + "/crm:4"
		return reader.Read(t.Context(), fixture.Must(policy.Compile(&v1alpha1.PolicySpec{Registries: registries})), []string{name})[name]
	}
	g.Expect(read().Err).To(MatchError(ContainSubstring("loopback")))
	g.Expect(read(registry.Entry()).Image.Builds()).To(ConsistOf(platform.Server2019))
}
