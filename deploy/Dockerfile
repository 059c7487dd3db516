# The image of billet-operator and billet-server. Build it from the repository's root:
#   docker build -f deploy/Dockerfile -t REGISTRY/billet:VERSION .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY api api
COPY cmd cmd
COPY internal internal
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/billet-operator ./cmd/billet-server

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ /usr/local/bin/
COPY LICENSE /usr/share/doc/billet/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/billet-operator"]
