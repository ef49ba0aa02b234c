package platform_test

import (
	"testing"

	. "github.com/onsi/gomega"

	. "github.com/winfit/winfit/policy/platform"
)

func TestEverySpellingOfABuildIsTheSame(t *testing.T) {
	g := NewWithT(t)
	for _, text := range []string{"10.0.20348", "10.0.20348.2340", "20348", "2022", "ltsc2022", "LTSC2022", " 2022\r\n"} {
		g.Expect(ParseBuild(text)).To(Equal(Server2022), text)
	}
	g.Expect(ParseBuild("1809")).To(Equal(Server2019))
	g.Expect(ParseBuild("23h2")).To(Equal(Server23H2))
	g.Expect(ParseBuild("10.0.26200")).To(BeEquivalentTo(26200))
	for _, text := range []string{"", "lstc2022", "2021", "ltsc", "ltsc20348", "6.3.9600", "10.0.20348.", "10.0.020348", "10.0.+2034", "-2034"} {
		g.Expect(ParseBuild(text)).Error().To(MatchError(ContainSubstring("like ltsc2022")), text)
	}
}

func TestWhatAHostRuns(t *testing.T) {
	g := NewWithT(t)
	for host, runs := range map[Build][]Build{
		Server2019: {Server2019}, Server2022: {Server2022}, Server23H2: {Server2022, Server23H2},
		Server2025: {Server2022, Server2025}, 26200: {Server2025, 26200}, 0: nil,
	} {
		g.Expect(Compatibility(nil).Runs(host)).To(Equal(runs), host.String())
	}
	g.Expect(Compatibility{Server2025: {Server2025}}.Runs(Server2025)).To(ConsistOf(Server2025))
}

func TestParsePlatform(t *testing.T) {
	g := NewWithT(t)
	g.Expect(Parse("Windows/x86_64:LTSC2019")).To(Equal(Platform{OS: Windows, Arch: AMD64, Build: Server2019}))
	g.Expect(Parse("windows/x64")).To(Equal(Platform{OS: Windows, Arch: AMD64}))
	g.Expect(Parse("linux/arm/v7")).To(Equal(Platform{OS: Linux, Arch: "arm"}))
	for _, text := range []string{"", "darwin/arm64", "linux/amd64:2019", "windows/amd64:"} {
		g.Expect(Parse(text)).Error().To(HaveOccurred(), text)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"windows/amd64:10.0.17763.1", "linux", "windows:20H2", "windows//:99999", "linux/arm/v7", ":", "windows:\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := Parse(text); err == nil && p.Build != 0 {
			NewWithT(t).Expect(ParseBuild(p.Build.Version())).To(Equal(p.Build))
			NewWithT(t).Expect(ParseBuild(p.Build.String())).To(Equal(p.Build))
		}
	})
}
