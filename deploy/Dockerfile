# From the top of the checkout:
#   docker build -f deploy/Dockerfile --build-arg VERSION=$(git describe --tags --always) -t jvmtap .
FROM golang:1.26 AS build
ARG VERSION=unknown
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build make release VERSION="$VERSION"

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/_build/release/bin/otelcol-jvmtap /usr/bin/otelcol-jvmtap
COPY --from=build /src/_build/release/bin/jvmtap /usr/bin/jvmtap
COPY deploy/config.yaml /etc/jvmtap/config.yaml
WORKDIR /var/lib/jvmtap
ENTRYPOINT ["/usr/bin/otelcol-jvmtap"]
CMD ["--config=/etc/jvmtap/config.yaml"]
