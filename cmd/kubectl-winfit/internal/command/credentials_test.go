package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	. "github.com/winfit/winfit/test/support/registrytest"
)

func policyFor(registry *Registry) string {
	return fmt.Sprintf("apiVersion: winfit.io/v1alpha1\nkind: RuntimeClassPolicy\nmetadata: {name: default}\nspec: {registries: [{host: '*', mirror: '%s', plainHTTP: true}]}\n", registry.Host)
}

func TestTheUsersDockerCredentialsAreUsed(t *testing.T) {
	g, registry, dir := NewWithT(t), startRegistry(t, Setup{Password: "secret"}), t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("DOCKER_CONFIG", dir)
	explain := func() string {
		var out strings.Builder
		run([]string{"explain", "--image=apps/shop:7", "--cluster=testdata/cluster/nodes.yaml", "--policy=-"},
			genericiooptions.IOStreams{In: strings.NewReader(policyFor(registry)), Out: &out, ErrOut: &out})
		return out.String()
	}
	g.Expect(explain()).To(ContainSubstring("not authorised"))
	config := fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": "secret"}}}`, registry.Host, User)
	g.Expect(os.WriteFile(filepath.Join(dir, "config.json"), []byte(config), 0o600)).To(Succeed())
	g.Expect(explain()).To(ContainSubstring("image: Starts"))
}
