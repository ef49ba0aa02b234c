package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/containers/azcontainerregistry"
)

// acrScope gives a token that is good for registries alone, in every Azure cloud.
const acrScope = "https://containerregistry.azure.net/.default"

type azureRegistry struct {
	host string
	// suffix is io, cn or us.
	suffix string
}

// acrAt also takes the hosts of a geo-replica, and those with a hash in their name.
func acrAt(host string) (azureRegistry, bool) {
	parts := regexp.MustCompile(`^[a-z0-9]+(?:-[a-z0-9]+)?(?:\.[a-z0-9]+\.geo)?\.azurecr\.(io|cn|us)$`).FindStringSubmatch(host)
	if parts == nil {
		return azureRegistry{}, false
	}
	return azureRegistry{host: host, suffix: parts[1]}, true
}

func hasWorkloadIdentity() bool { return os.Getenv("AZURE_FEDERATED_TOKEN_FILE") != "" }

func (azureRegistry) identity() string {
	if hasWorkloadIdentity() {
		return "the Azure workload identity " + os.Getenv("AZURE_CLIENT_ID")
	}
	return "the node's managed identity " + cmp.Or(os.Getenv("AZURE_CLIENT_ID"), "(winfit names none)")
}

func (azureRegistry) needs() string {
	return "the role AcrPull on the registry, or Container Registry Repository Reader where that has ABAC"
}

// isOfOwnCloud goes by the identity's authority, so that a token of one Azure cloud is never sent to another.
func (r azureRegistry) isOfOwnCloud() bool {
	authority, err := url.Parse(cmp.Or(os.Getenv("AZURE_AUTHORITY_HOST"), "https://login.microsoftonline.com"))
	if err != nil {
		return false
	}
	suffixes := map[string]string{"login.chinacloudapi.cn": "cn", "login.partner.microsoftonline.cn": "cn", "login.microsoftonline.us": "us"}
	return r.suffix == cmp.Or(suffixes[authority.Hostname()], "io")
}

func azureCredential() (azcore.TokenCredential, error) {
	if hasWorkloadIdentity() {
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{DisableInstanceDiscovery: true})
	}
	var options azidentity.ManagedIdentityCredentialOptions
	if id := os.Getenv("AZURE_CLIENT_ID"); id != "" {
		options.ID = azidentity.ClientID(id)
	}
	return azidentity.NewManagedIdentityCredential(&options)
}

func (r azureRegistry) logIn(ctx context.Context) (login, error) {
	if !r.isOfOwnCloud() {
		return login{}, errors.New("the registry is in another Azure cloud; if that is the identity's own, set AZURE_AUTHORITY_HOST")
	}
	credential, err := azureCredential()
	if err != nil {
		return login{}, errors.New("AZURE_CLIENT_ID, AZURE_TENANT_ID or AZURE_AUTHORITY_HOST is missing or wrong; " +
			"see that the cluster has workload identity turned on")
	}
	token, err := credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{acrScope}})
	if refusal, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok && refusal.RawResponse != nil {
		code := cmp.Or(regexp.MustCompile(`AADSTS\d{1,8}`).FindString(err.Error()), fmt.Sprint("HTTP ", refusal.RawResponse.StatusCode))
		if hasWorkloadIdentity() {
			return login{}, fmt.Errorf("it got %s from Entra ID; it needs a federated credential for the ServiceAccount winfit, and a current token", code)
		}
		return login{}, fmt.Errorf("it got %s from Entra ID; it must be assigned to winfit's nodes", code)
	} else if err != nil {
		return login{}, unanswered(ctx, "Entra ID")
	}
	return r.exchange(ctx, token)
}

// exchange gets a refresh token, which lasts three hours. The access token's end is the earlier one that can be told.
func (r azureRegistry) exchange(ctx context.Context, token azcore.AccessToken) (login, error) {
	client, err := azcontainerregistry.NewAuthenticationClient("https://"+r.host, nil)
	if err != nil {
		return login{}, unanswered(ctx, r.host)
	}
	reply, err := client.ExchangeAADAccessTokenForACRRefreshToken(ctx, azcontainerregistry.PostContentSchemaGrantTypeAccessToken, r.host,
		&azcontainerregistry.AuthenticationClientExchangeAADAccessTokenForACRRefreshTokenOptions{AccessToken: &token.Token})
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return login{}, fmt.Errorf("%s answered HTTP %d; it needs %s", r.host, refusal.StatusCode, r.needs())
	} else if err != nil || reply.RefreshToken == nil {
		return login{}, unanswered(ctx, r.host)
	}
	got := login{expires: token.ExpiresOn}
	// ACR takes a token as the password of this user.
	got.Username = "00000000-0000-0000-0000-000000000000"
	got.Password = *reply.RefreshToken
	return got, nil
}
