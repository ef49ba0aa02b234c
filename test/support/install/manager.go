package install

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/winfit/winfit/test/support/process"
)

// Manager is one replica of winfit.
type Manager struct {
	*process.Process
	WebhookAddress, HealthAddress, MetricsAddress string
}

// Launch starts a replica and does not wait for it. The addresses override any among the arguments.
func Launch(binary, logDir, kubeconfig, webhookAddress string, env []string, args ...string) (*Manager, error) {
	log, err := os.CreateTemp(logDir, "winfit-*.log")
	if err != nil {
		return nil, err
	}
	m := &Manager{WebhookAddress: webhookAddress, HealthAddress: process.FreeAddress(), MetricsAddress: process.FreeAddress()}
	args = append(args, "--kubeconfig="+kubeconfig, "--webhook-bind-address="+m.WebhookAddress,
		"--health-probe-bind-address="+m.HealthAddress, "--metrics-bind-address="+m.MetricsAddress)
	m.Process, err = process.Start(log.Name(), env, binary, args...)
	return m, errors.Join(err, log.Close())
}

// StartManager runs the winfit in a folder as its ServiceAccount, and waits until it is ready.
func (in *Installation) StartManager(ctx context.Context, binDir string, args ...string) (*Manager, error) {
	args = append([]string{"--namespace=" + Namespace, "--shutdown-delay=0"}, args...)
	m, err := Launch(filepath.Join(binDir, "winfit"), in.Cluster.Dir, in.Kubeconfig, in.WebhookAddress, nil, args...)
	if err != nil {
		return nil, err
	}
	if err := m.Await(ctx, m.Ready); err != nil {
		m.Kill()
		return nil, err
	}
	return m, nil
}

// Ready asks the readiness probe.
func (m *Manager) Ready(ctx context.Context) error {
	_, err := get(ctx, "http://"+m.HealthAddress+"/readyz")
	return err
}

// Metrics returns the value of each series, such as `winfit_nodes{build="linux"}`.
func (m *Manager) Metrics(ctx context.Context) (map[string]float64, error) {
	text, err := get(ctx, "http://"+m.MetricsAddress+"/metrics")
	series := map[string]float64{}
	for line := range strings.Lines(text) {
		if space := strings.LastIndexByte(line, ' '); line[0] != '#' && space > 0 {
			series[line[:space]], _ = strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
		}
	}
	return series, err
}

func get(ctx context.Context, url string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return string(body), err
}
