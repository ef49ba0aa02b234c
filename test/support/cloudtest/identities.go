package cloudtest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"
)

// Each refusal quotes a token, as a real one may.

// answer writes JSON, or a refusal unless the identity is the right one.
func (c *Cloud) answer(w http.ResponseWriter, isRight bool, status int, refusal string, reply func() string) {
	w.Header().Set("Content-Type", "application/json")
	if !isRight || c.now().RefusesIdentity {
		w.WriteHeader(status)
		fmt.Fprintf(w, refusal, accountToken)
		return
	}
	fmt.Fprintln(w, reply())
}

func inAnHour() string { return time.Now().Add(time.Hour).UTC().Format(time.RFC3339) }

// IRSA returns what EKS gives a pod whose ServiceAccount names a role.
func (c *Cloud) IRSA(region, role string) []string {
	return c.environment("AWS_REGION="+region, "AWS_ROLE_ARN="+role, "AWS_WEB_IDENTITY_TOKEN_FILE="+c.path("token"))
}

// PodIdentity returns what EKS gives a pod that has an association.
func (c *Cloud) PodIdentity(region string) []string {
	return c.environment("AWS_REGION="+region, "AWS_CONTAINER_CREDENTIALS_FULL_URI="+c.plain.URL+"/v1/credentials", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE="+c.path("token"))
}

func (c *Cloud) serveAWS(routes *http.ServeMux) {
	const keyID = "ASIASTANDIN"
	routes.HandleFunc("GET /v1/credentials", func(w http.ResponseWriter, r *http.Request) {
		c.answer(w, r.Header.Get("Authorization") == accountToken, http.StatusBadRequest, `{"code": "ExpiredTokenException", "message": "%s"}`, func() string {
			return fmt.Sprintf(`{"AccessKeyId": %q, "SecretAccessKey": "secret-key", "Token": "secret-session", "Expiration": %q}`, keyID, inAnHour())
		})
	})
	routes.HandleFunc("POST /{$}", func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("Action") == "AssumeRoleWithWebIdentity" {
			const refusal = `<ErrorResponse><Error><Code>ExpiredTokenException</Code><Message>%s</Message></Error></ErrorResponse>`
			c.answer(w, r.FormValue("WebIdentityToken") == accountToken, http.StatusBadRequest, refusal, func() string {
				return fmt.Sprintf(`<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>%s</AccessKeyId>
				  <SecretAccessKey>secret-key</SecretAccessKey><SessionToken>secret-session</SessionToken><Expiration>%s</Expiration>
				  </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`, keyID, inAnHour())
			})
			return
		}
		isSigned := strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".GetAuthorizationToken") && strings.Contains(r.Header.Get("Authorization"), "Credential="+keyID)
		c.answer(w, isSigned, http.StatusBadRequest, `{"__type": "AccessDeniedException", "message": "%s"}`, func() string {
			password, end := c.issue("AWS")
			return fmt.Sprintf(`{"authorizationData": [{"authorizationToken": %q, "expiresAt": %d}]}`, base64.StdEncoding.EncodeToString([]byte("AWS:"+password)), end.Unix())
		})
	})
}

func azureAuthorities() []string {
	return []string{"login.microsoftonline.com", "login.chinacloudapi.cn", "login.microsoftonline.us"}
}

// AzureWorkloadIdentity returns what AKS gives a pod that has its label.
func (c *Cloud) AzureWorkloadIdentity(authority, clientID string) []string {
	return c.environment("AZURE_AUTHORITY_HOST=https://"+authority+"/", "AZURE_CLIENT_ID="+clientID, "AZURE_TENANT_ID=tenant", "AZURE_FEDERATED_TOKEN_FILE="+c.path("token"))
}

// NodeIdentity returns what serves GKE's workload identity, and Azure's managed identity. The
// Azure SDK cannot be pointed at another metadata address, so it gets the protocol of App Service.
func (c *Cloud) NodeIdentity() []string { return c.environment() }

func (c *Cloud) serveAzure(routes *http.ServeMux) {
	const entraToken, audience = SecretPrefix + "entra", "https://containerregistry.azure.net"
	const refusal = `{"error": "invalid_client", "error_description": "AADSTS700024: %s is not within its valid time range"}`
	routes.HandleFunc("GET /tenant/v2.0/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"authorization_endpoint": "%s/oauth2/v2.0/authorize", "token_endpoint": "%[1]s/oauth2/v2.0/token", "issuer": "%[1]s/v2.0"}`, "https://"+r.Host+"/tenant")
	})
	routes.HandleFunc("POST /tenant/oauth2/v2.0/token", func(w http.ResponseWriter, r *http.Request) {
		c.answer(w, r.FormValue("client_assertion") == accountToken && strings.Contains(r.FormValue("scope"), audience), http.StatusUnauthorized, refusal, func() string {
			return fmt.Sprintf(`{"access_token": %q, "token_type": "Bearer", "expires_in": %.0f}`, entraToken, c.now().Lifetime.Seconds())
		})
	})
	routes.HandleFunc("GET /msi/token", func(w http.ResponseWriter, r *http.Request) {
		c.answer(w, r.FormValue("resource") == audience && r.FormValue("client_id") != "", http.StatusBadRequest, refusal, func() string {
			return fmt.Sprintf(`{"access_token": %q, "token_type": "Bearer", "resource": %q, "expires_on": "%d"}`, entraToken, audience, time.Now().Add(c.now().Lifetime).Unix())
		})
	})
	routes.HandleFunc("POST /oauth2/exchange", func(w http.ResponseWriter, r *http.Request) {
		c.answer(w, r.FormValue("access_token") == entraToken && r.FormValue("service") == r.Host, http.StatusUnauthorized, `{"errors": [{"message": "%s"}]}`, func() string {
			password, _ := c.issue("00000000-0000-0000-0000-000000000000")
			return fmt.Sprintf(`{"refresh_token": %q}`, password)
		})
	})
}

// GoogleAccount is the one that the metadata server names.
const GoogleAccount = "corp.svc.id.goog"

func (c *Cloud) serveGoogle(routes *http.ServeMux) {
	const account = "GET /computeMetadata/v1/instance/service-accounts/default/"
	routes.HandleFunc(account+"email", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, GoogleAccount) })
	routes.HandleFunc(account+"token", func(w http.ResponseWriter, r *http.Request) {
		c.answer(w, r.Header.Get("Metadata-Flavor") == "Google", http.StatusForbidden, "Unable to generate access token for %s", func() string {
			password, _ := c.issue("oauth2accesstoken")
			return fmt.Sprintf(`{"access_token": %q, "token_type": "Bearer", "expires_in": %.0f}`, password, c.now().Lifetime.Seconds())
		})
	})
}
