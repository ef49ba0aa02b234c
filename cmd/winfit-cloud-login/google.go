package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2/google"
)

type artifactRegistry struct {
	// account is known once the metadata server has been asked.
	account string
}

func artifactRegistryAt(host string) (*artifactRegistry, bool) {
	return &artifactRegistry{}, regexp.MustCompile(`^(([a-z]+|[a-z]+-[a-z]+\d+)-docker\.pkg\.dev|docker\.[a-z]+-[a-z]+\d+\.rep\.pkg\.dev|((us|eu|asia)\.)?gcr\.io)$`).MatchString(host)
}

func (r *artifactRegistry) identity() string {
	if r.account == "" {
		return "winfit's Google identity"
	}
	return "winfit's Google identity (" + r.account + ")"
}

func (*artifactRegistry) needs() string { return "roles/artifactregistry.reader on the repository" }

func (r *artifactRegistry) logIn(ctx context.Context) (login, error) {
	credentials, err := google.FindDefaultCredentials(ctx, "https://www.googleapis.com/auth/cloud-platform")
	if err != nil {
		return login{}, errors.New("there is no metadata server; turn on Workload Identity for the cluster and for winfit's node pool")
	}
	if credentials.JSON == nil {
		email, _ := metadata.EmailWithContext(ctx, "default")
		r.account = regexp.MustCompile(`^[\w.@-]{1,128}$`).FindString(email)
	}
	token, err := credentials.TokenSource.Token()
	if refusal, ok := errors.AsType[*metadata.Error](err); ok {
		return login{}, fmt.Errorf("the metadata server answered HTTP %d; "+
			"the ServiceAccount winfit needs roles/iam.workloadIdentityUser on that account", refusal.Code)
	} else if err != nil {
		return login{}, unanswered(ctx, "Google's token service")
	}
	got := login{expires: token.Expiry}
	got.Username = "oauth2accesstoken"
	got.Password = token.AccessToken
	return got, nil
}
