package compiled_test

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	. "github.com/winfit/winfit/test/support/fixture"
)

func TestWhichImagesAreLookedUp(t *testing.T) {
	config := Config(`images: [{match: "short:*", platforms: [linux/amd64]}, {match: "docker.io/library/full:*", platforms: [linux/amd64]}]`)
	for name, c := range map[string]struct {
		pod      *corev1.Pod
		lookedUp bool
	}{
		"any image":                     {Pod("", "other:1"), true},
		"one that is listed as written": {Pod("", "short:1"), false},
		"or by its full name":           {Pod("", "full"), false},
		"but not one of absurd length":  {Pod("", "short:"+strings.Repeat("1", 2000)), true},
		"one that is never pulled":      {Pod("spec: {containers: [{imagePullPolicy: Never}]}", "other:1"), false},
		"a service mesh's placeholder":  {Pod("", "auto"), false},
	} {
		NewWithT(t).Expect(len(config.Lookups(c.pod)) > 0).To(Equal(c.lookedUp), name)
	}
	_, unresolved := Config(`images: [{match: "*", platforms: [linux/amd64]}]`).Images(Pod("", ""), nil)
	NewWithT(t).Expect(unresolved).To(HaveLen(1), "a missing name matches no pattern")
}
