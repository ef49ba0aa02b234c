package main

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

type elasticRegistry struct {
	region string
	isFIPS bool
}

// ecrAt is strict about the region, since anyone can own a bucket at 123456789012.dkr.ecr.s3.amazonaws.com.
func ecrAt(host string) (elasticRegistry, bool) {
	parts := regexp.MustCompile(`^\d{12}\.dkr([.-])ecr(-fips)?\.([a-z]{2}(?:-gov)?-[a-z]+-\d{1,2})\.(.+)$`).FindStringSubmatch(host)
	if parts == nil {
		return elasticRegistry{}, false
	}
	r := elasticRegistry{region: parts[3], isFIPS: parts[2] != ""}
	isDualStack := parts[1] == "-"
	domains := map[bool]string{false: "amazonaws.com", true: "on.aws"}
	if partitionOf(r.region) == "aws-cn" {
		domains = map[bool]string{false: "amazonaws.com.cn", true: "on.amazonwebservices.com.cn"}
	}
	return r, parts[4] == domains[isDualStack]
}

// partitionOf tells apart the clouds of AWS, which share no identities.
func partitionOf(region string) string {
	switch {
	case strings.HasPrefix(region, "cn-"):
		return "aws-cn"
	case strings.HasPrefix(region, "us-gov-"):
		return "aws-us-gov"
	default:
		return "aws"
	}
}

// ownPartition never goes by the image, which a tenant names.
func ownPartition() string {
	role := strings.Split(os.Getenv("AWS_ROLE_ARN")+":", ":")
	return cmp.Or(role[1], partitionOf(cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))))
}

func (elasticRegistry) identity() string {
	switch {
	case os.Getenv("AWS_ACCESS_KEY_ID") != "":
		return "the AWS access key in winfit's environment"
	case os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") != "":
		return "the IAM role " + os.Getenv("AWS_ROLE_ARN")
	case os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		return "the IAM role of winfit's EKS Pod Identity"
	default:
		return "the node's IAM role (winfit has neither IRSA nor a Pod Identity)"
	}
}

func (elasticRegistry) needs() string {
	return "ecr:GetAuthorizationToken, ecr:BatchGetImage and ecr:GetDownloadUrlForLayer"
}

func (r elasticRegistry) logIn(ctx context.Context) (login, error) {
	if own := ownPartition(); own != partitionOf(r.region) {
		return login{}, fmt.Errorf("it is of the partition %s, and the registry is not; if that is wrong, set AWS_REGION", own)
	}
	settings, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(r.region), config.WithLogger(logging.Nop{}))
	if err != nil {
		return login{}, errors.New("the AWS settings in winfit's environment are incomplete")
	}
	if _, err := settings.Credentials.Retrieve(ctx); err != nil {
		return login{}, awsFailure(ctx, err, "AWS's identity service", "a trust policy or a Pod Identity association for the ServiceAccount winfit, "+
			"and a current token")
	}
	reply, err := ecr.NewFromConfig(settings, func(o *ecr.Options) {
		o.Region = r.region
		if r.isFIPS {
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
	}).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil || len(reply.AuthorizationData) == 0 {
		return login{}, awsFailure(ctx, err, "ECR", r.needs())
	}
	got := login{expires: aws.ToTime(reply.AuthorizationData[0].ExpiresAt)}
	pair, err := base64.StdEncoding.DecodeString(aws.ToString(reply.AuthorizationData[0].AuthorizationToken))
	got.Username, got.Password, _ = strings.Cut(string(pair), ":")
	if err != nil || got.Password == "" {
		return login{}, unanswered(ctx, "ECR")
	}
	return got, nil
}

func awsFailure(ctx context.Context, err error, service, needs string) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		code := cmp.Or(regexp.MustCompile(`^[A-Za-z]{1,40}$`).FindString(refusal.ErrorCode()), "an error")
		return fmt.Errorf("%s answered %s; it needs %s", service, code, needs)
	}
	return fmt.Errorf("%w, and that it has %s", unanswered(ctx, service), needs)
}
