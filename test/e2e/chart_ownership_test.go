package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
)

const crdName = "crd/runtimeclasspolicies.winfit.io"

func (e *env) field(object, path string) string {
	e.t.Helper()
	value, _ := e.kubectl("get", object, "-o=jsonpath={"+path+"}")
	return value
}

func TestTheChartKeepsItsPolicyAndNeverReplacesIt(t *testing.T) {
	e := newCluster(t, apiOnly())
	e.mustHelm("install", "winfit", chart, "-n", home, "--create-namespace", "--set=policy.create=true,policy.spec.mode=Audit,policy.spec.onNoFit=Deny")
	created := e.policy()
	e.Expect(created.Spec.Mode).To(Equal(v1alpha1.ModeAudit))
	sameWith := func(mode v1alpha1.Mode, onNoFit v1alpha1.Action) OmegaMatcher {
		return And(HaveField("UID", created.UID), HaveField("Spec.Mode", mode), HaveField("Spec.OnNoFit", onNoFit))
	}

	e.mustHelm("upgrade", "winfit", chart, "-n", home, "--set=policy.create=true,policy.spec.mode=Disabled")
	e.Expect(e.policy()).To(sameWith(v1alpha1.ModeDisabled, v1alpha1.ActionWarn))
	e.Expect(e.helm("upgrade", "winfit", chart, "-n", home, "--reuse-values", "--set=policy.spec.mode=audit")).Error().To(MatchError(ContainSubstring("spec.mode")))
	for _, step := range [][]string{
		{"upgrade", "winfit", chart, "--set=policy.create=true,policy.spec.mode=Disabled"},
		{"rollback", "winfit", "1"},
		{"upgrade", "winfit", chart, "--set=policy.create=true,policy.spec.mode=Disabled"},
		{"upgrade", "winfit", chart, "--set=policy.create=false"},
		{"uninstall", "winfit"},
	} {
		e.mustHelm(append(step, "-n", home)...)
		e.Expect(e.policy()).To(sameWith(v1alpha1.ModeDisabled, v1alpha1.ActionWarn), strings.Join(step, " "))
	}
}

func TestClientSideHelmNeverDropsAChangeOfPolicy(t *testing.T) {
	e := newCluster(t, apiOnly())
	upgrade := []string{"upgrade", "--install", "winfit", chart, "-n", home, "--create-namespace", "--server-side=false", "--set=policy.create=true"}
	e.Expect(e.helm("template", chart, "--set=policy.create=true,policy.spec.mod=Audit")).Error().To(MatchError(ContainSubstring(`no field "mod"`)))
	e.mustHelm(append(upgrade, "--set=policy.spec.mode=Audit")...)
	for _, change := range []string{"--set=policy.spec.mode=Enforce", "--reset-values"} {
		e.Expect(e.helm(append(upgrade, change)...)).Error().To(MatchError(ContainSubstring("Upgrade once with policy.spec as the cluster has it")))
	}
	e.mustHelm(append(upgrade, "--reuse-values")...)
	for _, mode := range []v1alpha1.Mode{v1alpha1.ModeEnforce, v1alpha1.ModeAudit} {
		e.mustHelm(append(upgrade, "--set=policy.spec.mode="+string(mode))...)
		e.Expect(e.policy().Spec.Mode).To(Equal(mode))
	}
}

func TestTheChartLeavesAnotherPolicyAloneUntilItIsHandedOver(t *testing.T) {
	e := newCluster(t, apiOnly())
	e.mustHelm("install", "winfit", chart, "-n", home, "--create-namespace")
	e.storePolicy("mode: Disabled")
	theirs := e.policy()

	notes := e.mustHelm("upgrade", "winfit", chart, "-n", home, "--set=policy.create=true,policy.spec.mode=Audit")
	e.Expect(notes).To(ContainSubstring("policy.spec is NOT applied"))
	e.Expect(e.policy()).To(Equal(theirs))

	for _, command := range commandsIn(notes, "kubectl label", "kubectl annotate", "helm") {
		e.follow(command)
	}
	e.Expect(e.policy()).To(And(HaveField("UID", theirs.UID), HaveField("Spec.Mode", v1alpha1.ModeAudit)))
}

func chartWithAnotherCRD(t *testing.T) string {
	copied := t.TempDir()
	fixture.Must(copied, os.CopyFS(copied, os.DirFS(chart)))
	crd := filepath.Join(copied, "files", "winfit.io_runtimeclasspolicies.yaml")
	return fixture.Must(copied, os.WriteFile(crd, bytes.Replace(fixture.Must(os.ReadFile(crd)), []byte("- rcp"), []byte("- older"), 1), 0o600))
}

func TestTheChartInstallsAgainInAnotherNamespace(t *testing.T) {
	for name, c := range map[string]struct {
		apply     string
		takesOver bool
	}{"server-side": {"--server-side=true", true}, "client-side, as Helm 3 does": {"--server-side=false", false}} {
		t.Run(name, func(t *testing.T) {
			e := newCluster(t, apiOnly())
			e.mustHelm("install", "winfit", chartWithAnotherCRD(t), "-n", "first", "--create-namespace", "--set=policy.create=true", c.apply)
			policy := e.policy()
			e.mustHelm("uninstall", "winfit", "-n", "first")

			notes := e.mustHelm("install", "winfit", chart, "-n", "second", "--create-namespace", c.apply)
			e.Expect(strings.Contains(notes, "CRD is NOT upgraded")).To(Equal(!c.takesOver))
			for _, command := range commandsIn(notes, "kubectl label", "kubectl annotate") {
				e.follow(command)
			}
			e.mustHelm("upgrade", "winfit", chart, "-n", "second")
			e.Expect(e.mustHelm("get", "manifest", "winfit", "-n", "second")).To(ContainSubstring("kind: CustomResourceDefinition"))
			e.Expect(e.field(crdName, ".spec.names.shortNames[*]")).To(Equal("rcp"))
			e.Expect(e.policy()).To(Equal(policy))
		})
	}
}

func TestTheChartRendersTheSameTwiceAndOnlyTheCABundleDrifts(t *testing.T) {
	e := newCluster(t, apiOnly())
	values := []string{"winfit", chart, "-n", home, "--set=networkPolicy.enabled=true,resourceQuota.enabled=true,proxy.httpsProxy=http://127.0.0.1:1,podLabels.a=b,webhook.annotations.c=d", freeServicePort()}
	rendered := e.mustHelm(append([]string{"template"}, values...)...)
	e.Expect(e.mustHelm(append([]string{"template"}, values...)...)).To(Equal(rendered))

	t.Log("Applied as Argo CD and Flux do, it needs no second change, even once winfit has written its CA.")
	e.must(e.CreateNamespace(t.Context(), home, nil))
	manifests := e.file(rendered)
	e.kubectl("apply", "--server-side", "-f", manifests)
	e.serve(home).add()
	e.Expect(e.field("mutatingwebhookconfiguration/00-winfit", ".webhooks[0].clientConfig.caBundle")).NotTo(BeEmpty())
	drift, _, err := e.RunKubectl(t.Context(), "diff", "--server-side", "-f", manifests)
	e.Expect(err).NotTo(HaveOccurred(), drift)
}
