# docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION=v0.1.0 -t IMAGE .
# `make image` builds the same with no Docker engine.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/winfit/winfit/internal/version.stamped=$VERSION" -o /winfit ./cmd/winfit
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -C cmd/winfit-cloud-login -trimpath -ldflags "-s -w" -o /winfit-cloud-login .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /winfit /winfit-cloud-login /
USER 65532:65532
ENTRYPOINT ["/winfit"]
