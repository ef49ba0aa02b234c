//go:build cluster

package cluster_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/policy/v1alpha1"
	"github.com/winfit/winfit/test/support/fixture"
	"github.com/winfit/winfit/test/support/startcases"
)

// The manager's image has two tags, so that an upgrade replaces its pods.
const firstTag, nextTag = "first", "next"

func (c *cluster) buildAndPush(ctx context.Context, t *testing.T) {
	g := NewWithT(t)
	repository, err := name.NewRepository(c.testImages)
	g.Expect(err).NotTo(HaveOccurred(), "REGISTRY")
	if speaksPlainHTTP(ctx, repository.RegistryStr()) {
		c.registries = []v1alpha1.Registry{{Host: repository.RegistryStr(), PlainHTTP: true}}
	}
	c.cleanUp(c.deleteImages)

	platforms := "linux/" + strings.Join(c.linuxArchs, ",linux/")
	run(ctx, t, "make", "build", "image", "IMAGE="+c.managerImage+":"+firstTag, "DISTFLAGS=-platforms="+platforms)
	g.Expect(crane.Tag(c.managerImage+":"+firstTag, nextTag, crane.WithContext(ctx))).To(Succeed())

	arch, program := c.node.Status.NodeInfo.Architecture, filepath.Join(t.TempDir(), "app")
	run(ctx, t, "env", "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "go", "build", "-o", program, "./test/cluster/app")
	for tag, image := range fixture.Must(startcases.Images(arch, fixture.Must(os.ReadFile(program)))) {
		g.Expect(remote.Push(repository.Tag(string(tag)), image, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain))).To(Succeed())
	}
}

func speaksPlainHTTP(ctx context.Context, host string) bool {
	response, err := http.DefaultClient.Do(fixture.Must(http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/v2/", nil)))
	if err == nil {
		_ = response.Body.Close()
	}
	return errors.Is(err, http.ErrSchemeMismatch)
}

// deleteImages only says so if it cannot, since many registries allow no deletion.
func (c *cluster) deleteImages(ctx context.Context) {
	for _, repository := range []string{c.managerImage, c.testImages} {
		// A repository that was never pushed has no list.
		tags, _ := crane.ListTags(repository, crane.WithContext(ctx))
		for _, tag := range tags {
			// Two tags may have one digest, and then the second has gone already.
			digest, err := crane.Digest(repository+":"+tag, crane.WithContext(ctx))
			if err != nil {
				continue
			}
			if err := crane.Delete(repository+"@"+digest, crane.WithContext(ctx)); err != nil {
				c.test.Logf("The registry deletes no image, so please remove the repository %s yourself.", repository)
				break
			}
		}
	}
}
