package main

import (
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

// The logins themselves are tested with the manager, in test/e2e.

func TestOnlyACloudsOwnHostsMatch(t *testing.T) {
	g := NewWithT(t)
	for _, host := range []string{
		"111122223333.dkr.ecr.eu-west-1.amazonaws.com", "111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn", "111122223333.dkr.ecr-fips.us-gov-west-1.amazonaws.com",
		"111122223333.dkr-ecr.us-east-2.on.aws", "111122223333.dkr-ecr.cn-north-1.on.amazonwebservices.com.cn",
		"corp.azurecr.io", "corp.azurecr.cn", "corp.azurecr.us", "corp-e7gh2k.azurecr.io", "corp.westus2.geo.azurecr.io",
		"gcr.io", "eu.gcr.io", "europe-west4-docker.pkg.dev", "us-docker.pkg.dev", "docker.me-central2.rep.pkg.dev",
	} {
		g.Expect(registryAt(host)).NotTo(BeNil(), host)
		for _, alike := range []string{host + ".example.com", host + ":8443", host + ".", host + "\n", "example.com#" + host, "a.b.c." + host, "user@" + host} {
			g.Expect(registryAt(alike)).To(BeNil(), alike)
		}
	}
	for _, alike := range []string{
		"111122223333.dkr.ecr.s3.amazonaws.com", "111122223333.dkr.ecr.s3-us-west-2.amazonaws.com", "111122223333.dkr.ecr.us-east-1.amazonaws.com.cn",
		"111122223333.dkr.ecr.cn-north-1.amazonaws.com", "111122223333.dkr.ecr.us-east-1.elb.amazonaws.com", "public.ecr.aws",
		"corpazurecr.io", "azurecr.io", "corp.azurecr.de", "notgcr.io", "us-docker-pkg.dev", "docker.io",
	} {
		g.Expect(registryAt(alike)).To(BeNil(), alike)
	}
}

func TestAnotherHostGetsNoCredentials(t *testing.T) {
	g := NewWithT(t)
	var out strings.Builder
	g.Expect(run(t.Context(), strings.NewReader(`{"apiVersion": "credentialprovider.kubelet.k8s.io/v1", "image": "registry.example.com/gcr.io/app"}`), &out)).To(BeEmpty())
	g.Expect(out.String()).To(MatchJSON(`{"apiVersion": "credentialprovider.kubelet.k8s.io/v1", "kind": "CredentialProviderResponse", "cacheKeyType": "Registry"}`))
	g.Expect(run(t.Context(), strings.NewReader("gcr.io/app"), &out)).Error().To(MatchError(ContainSubstring("must be a CredentialProviderRequest")))
}

func TestALoginIsKeptUntilShortlyBeforeItsEnd(t *testing.T) {
	for left, kept := range map[time.Duration]time.Duration{12 * time.Hour: time.Hour, time.Hour: 55 * time.Minute, 4 * time.Minute: 2 * time.Minute, -time.Hour: 0} {
		NewWithT(t).Expect(keptFor(left)).To(Equal(kept))
	}
}

func TestAnImageDoesNotChooseThePartition(t *testing.T) {
	for _, name := range []string{"AWS_ROLE_ARN", "AWS_REGION", "AWS_DEFAULT_REGION"} {
		t.Setenv(name, "")
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
	NewWithT(t).Expect(elasticRegistry{region: "cn-north-1"}.logIn(t.Context())).Error().To(MatchError(ContainSubstring("of the partition aws,")))
}
