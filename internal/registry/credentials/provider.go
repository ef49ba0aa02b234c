package credentials

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	kubeletconfig "k8s.io/kubelet/config/v1"
	protocol "k8s.io/kubelet/pkg/apis/credentialprovider/v1"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"
)

// maxPluginRuns bounds the processes that tenants' image names can start at once.
const maxPluginRuns = 2

// cloudLogin is winfit's own plugin, and the only one whose words are known to hold no credentials.
const cloudLogin = "winfit-cloud-login"

// Provider is one of kubelet's credential-provider plugins.
type Provider struct {
	config kubeletconfig.CredentialProvider
	binary string
	clock  clock.PassiveClock
	runs   *semaphore.Weighted
	// underWay is by host, so that a burst of pods causes one login.
	underWay singleflight.Group
	// answers is by repository, by host, or under "" for all, as the plugin asks.
	answers *otter.Cache[string, remembered[logins]]
}

// logins is a plugin's answer.
type logins struct {
	keyring
	// advice is what cloudLogin said of its identity.
	advice string
}

// LoadProviders reads kubelet's CredentialProviderConfig from a file, or from
// each file of a folder. binDir may list several folders, as $PATH does.
func LoadProviders(configPath, binDir string, now clock.PassiveClock) ([]*Provider, error) {
	files := []string{configPath}
	if entries, err := os.ReadDir(configPath); err == nil {
		files = nil
		for _, entry := range entries {
			if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(entry.Name())) {
				files = append(files, filepath.Join(configPath, entry.Name()))
			}
		}
	}
	var providers []*Provider
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var config kubeletconfig.CredentialProviderConfig
		if err := yaml.UnmarshalStrict(text, &config); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, entry := range config.Providers {
			provider, err := newProvider(entry, binDir, now)
			if err != nil {
				return nil, fmt.Errorf("%s: provider %q: %w", file, entry.Name, err)
			}
			providers = append(providers, provider)
		}
	}
	if len(providers) == 0 {
		return nil, fmt.Errorf("%s lists no providers; it should hold a CredentialProviderConfig", configPath)
	}
	return providers, nil
}

func newProvider(config kubeletconfig.CredentialProvider, binDir string, now clock.PassiveClock) (*Provider, error) {
	switch token := config.TokenAttributes; {
	case filepath.Base(config.Name) != config.Name:
		return nil, fmt.Errorf("name must be that of a file in %s", binDir)
	case len(config.MatchImages) == 0:
		return nil, fmt.Errorf("matchImages is empty; list the hosts that it serves")
	case !strings.HasPrefix(config.APIVersion, protocol.GroupName+"/"):
		return nil, fmt.Errorf("apiVersion is %q; write %s", config.APIVersion, protocol.SchemeGroupVersion)
	case token != nil && ptr.Deref(token.RequireServiceAccount, false):
		return nil, fmt.Errorf("winfit cannot pass a pod's ServiceAccount token; remove tokenAttributes, and give winfit's own account access")
	}
	binary, err := findProgram(config.Name, binDir)
	if err != nil {
		return nil, err
	}
	return &Provider{config: config, binary: binary, clock: now, runs: semaphore.NewWeighted(maxPluginRuns), answers: newCache[string, logins]()}, nil
}

func findProgram(name, binDir string) (path string, err error) {
	for _, folder := range filepath.SplitList(binDir) {
		if path, err = filepath.Abs(filepath.Join(folder, name)); err == nil {
			if path, err = exec.LookPath(path); err == nil {
				break
			}
		}
	}
	return path, err
}

func (p *Provider) serves(repository string) bool {
	target := parseLocation(repository)
	return slices.ContainsFunc(p.config.MatchImages, func(pattern string) bool { return parsePattern(pattern).covers(target) })
}
