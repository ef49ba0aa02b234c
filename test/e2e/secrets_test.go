package e2e

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/install"
	"github.com/winfit/winfit/test/support/registrytest"
)

func TestPrivateImages(t *testing.T) {
	const password = "s3cret-password"
	e := newCluster(t, apiOnly(), linuxNode(), node2022())
	private := fixture.Must(registrytest.Start(t.TempDir(), registrytest.Setup{TLS: true, Password: password}))
	t.Cleanup(private.Close)
	e.must(private.Push("app:1", registrytest.Index(registrytest.WS2022)))
	image, entry := private.Host+"/app:1", private.Entry()
	useEntry := func() { e.setPolicy("registries: [" + string(fixture.Must(json.Marshal(entry))) + "]") }
	login := func(namespace string) {
		e.kubectl("create", "secret", "docker-registry", "login", "-n", namespace,
			"--docker-server="+private.Host, "--docker-username="+registrytest.User, "--docker-password="+password)
	}
	e.installWinfit()
	e.startManager()
	useEntry()
	login(namespace)
	e.kubectl("patch", "serviceaccount/default", "-n", namespace, "-p", `{"imagePullSecrets": [{"name": "login"}]}`)

	t.Log("By default winfit may not read the secret, and says what allows it. The plugin has the user's rights.")
	e.Eventually(func() ([]string, error) { return e.warningsOf(barePod("p", "", image)) }).
		Should(ConsistOf(And(ContainSubstring("may not read secret team/login"), ContainSubstring("pullSecrets.namespaces"))))
	e.Expect(e.explain("-n", namespace, "--image", image).Outcome).To(Equal("Placed"))

	e.grant("pullSecrets.namespaces={" + namespace + "}")
	e.Eventually(e.classOf(barePod("p", "", image))).Should(Equal("windows"))
	e.Eventually(func() ([]string, error) { return e.warningsOf(deployment("d", 1, "", image)) }).Should(ConsistOf(ContainSubstring("fits Windows Server 2022")))

	t.Log("That answer serves no other namespace, until the policy has a secret for all.")
	e.must(e.CreateNamespace(t.Context(), "other", nil))
	stranger := barePod("p", "metadata: {namespace: other}", image)
	e.Expect(e.warningsOf(stranger.DeepCopy())).To(ConsistOf(ContainSubstring("not authorised")))
	login(install.Namespace)
	entry.PullSecret = "login"
	useEntry()
	e.Expect(e.classOf(stranger)()).To(Equal("windows"))
	e.Expect(e.manager.Log()).NotTo(ContainSubstring(password))
}
