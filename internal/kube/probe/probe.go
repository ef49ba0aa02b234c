// Package probe has the API server call winfit's pod webhook, with no right to create pods and no stored write.
//
// The probe is a dry run that creates a RuntimeClass. An entry of the webhook's configuration matches
// only its label, has the same route as the entry for pods, and fails closed, so that a fault has words.
package probe

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/winfit/winfit/internal/kube/installed"
)

const (
	// Label marks a probe. The webhook changes its value with Answer.
	Label = "winfit.io/self-check"
	// Answer is a JSON patch.
	Answer = `[{"op":"replace","path":"/metadata/labels/winfit.io~1self-check","value":"answered"}]`
)

// Cause is the kind of a fault, and the reason of the condition WebhookUnreachable.
type Cause string

// The causes.
const (
	Connection           Cause = "Connection"
	Certificate          Cause = "Certificate"
	ConfigurationMissing Cause = "ConfigurationMissing"
)

// Fault is why the API server does not get winfit's answers. Its message has the fix, and stays the same while the fault does.
type Fault struct {
	Cause   Cause
	Message string
}

// ErrNotAsked means that the webhook's configuration is in order, and that the dry run was refused before it could tell.
var ErrNotAsked = errors.New("the dry run failed")

// Webhook returns no fault if winfit answered. It returns an error if it could not tell.
func Webhook(ctx context.Context, api kubernetes.Interface) (*Fault, error) {
	configuration, err := api.AdmissionregistrationV1().MutatingWebhookConfigurations().Get(ctx, installed.MutatingWebhooks, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return misconfigured("does not exist"), nil
	} else if err != nil {
		return nil, err
	}
	if fault := checkEntries(configuration.Webhooks); fault != nil {
		return fault, nil
	}
	class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{GenerateName: "winfit-self-check-", Labels: map[string]string{Label: "asked"}}, Handler: "none"}
	switch class, err = api.NodeV1().RuntimeClasses().Create(ctx, class, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); {
	case err != nil && strings.Contains(err.Error(), fmt.Sprintf("failed calling webhook %q", installed.SelfCheckEntry)):
		return faultOf(err.Error()), nil
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNotAsked, err)
	case class.Labels[Label] == "asked":
		return misconfigured("is not in effect, or leads to a winfit of another version"), nil
	default:
		return nil, nil
	}
}

func misconfigured(how string) *Fault {
	return &Fault{ConfigurationMissing, "the MutatingWebhookConfiguration " + installed.MutatingWebhooks + " " + how + "; " +
		"restore it with helm upgrade, or apply install.yaml again"}
}

// checkEntries makes sure that what holds for the probe holds for pods.
func checkEntries(entries []registrationv1.MutatingWebhook) *Fault {
	var routes []registrationv1.WebhookClientConfig
	for _, name := range []string{installed.PodEntry, installed.SelfCheckEntry} {
		i := slices.IndexFunc(entries, func(e registrationv1.MutatingWebhook) bool { return e.Name == name })
		if i < 0 {
			return misconfigured("lacks the entry " + name)
		}
		if len(entries[i].Rules) == 0 {
			return misconfigured("has no rule in the entry " + name)
		}
		routes = append(routes, entries[i].ClientConfig)
	}
	switch {
	case !bytes.Equal(routes[0].CABundle, routes[1].CABundle):
		return &Fault{Certificate, "the entries of " + installed.MutatingWebhooks + " have different caBundles; " + certificateFix}
	case !equality.Semantic.DeepEqual(routes[0], routes[1]):
		fault := misconfigured("sends pods to another address than winfit's")
		return &Fault{Connection, fault.Message}
	default:
		return nil
	}
}

const certificateFix = "see that nothing else writes the caBundle, and then delete the Secret winfit-tls or have cert-manager renew its own"

// faultOf has words of its own, since the API server's hold ports and times that change with each try.
func faultOf(failure string) *Fault {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(failure, word) })
	}
	unreachable := func(how string) *Fault {
		return &Fault{Connection, "the API server cannot call winfit (" + how + "); check that a replica is ready, and that firewalls and " +
			"network policies let the control plane reach the webhook's port, 9443 by default"}
	}
	switch {
	case has("certificate has expired"):
		return &Fault{Certificate, "winfit's certificate has expired, or a clock is wrong; " + certificateFix}
	case has("x509:", "root certificates", "tls:"):
		return &Fault{Certificate, "the API server does not trust winfit's certificate; " + certificateFix}
	case has("connection refused"):
		return unreachable("the connection is refused")
	case has("no endpoints", "not found"):
		return unreachable("its Service is missing, or has no ready endpoint")
	case has("deadline exceeded", "imeout"):
		return unreachable("the call times out")
	default:
		return unreachable("the connection fails")
	}
}
