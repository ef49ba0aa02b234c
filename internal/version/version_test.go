package version_test

import (
	"testing"

	. "github.com/onsi/gomega"

	"github.com/winfit/winfit/internal/version"
)

func TestVersionsOfOneCommit(t *testing.T) {
	for other, same := range map[string]bool{
		"v0.1.0+g1234abc":                          true,
		"v0.1.0-3-g1234abc":                        true,
		"v0.0.0-20260101000000-1234abc567de":       true,
		"v0.0.0-20260101000000-1234abc567de+dirty": false,
		"v0.1.0+g7654321":                          false,
		"v0.1.0":                                   false,
		"":                                         false,
	} {
		NewWithT(t).Expect(version.AreOne("v0.1.0+g1234abc", other)).To(Equal(same), other)
	}
}
