# docker build -t apdex-stream .                    for a ClickHouse server
# docker build -t apdex-stream --target embedded .  with the embedded engine too
FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=0.0.0-dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /apdex-stream ./cmd/apdex-stream

FROM node:22-bookworm AS engine
COPY --from=build /apdex-stream /usr/bin/
RUN APDEX_ENGINE_DIR=/engine apdex-stream engine fetch && chmod -R a+rX /engine

# The binary and the engine need glibc.
FROM debian:bookworm-slim AS base
RUN useradd --uid 10001 --user-group --home-dir /var/lib/apdex-stream apdex-stream \
    && install -d -o apdex-stream -g apdex-stream /var/lib/apdex-stream /etc/apdex-stream /etc/apdex-stream/pipelines
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /apdex-stream /usr/bin/
COPY deploy/package/config.yaml /etc/apdex-stream/
USER 10001:10001
WORKDIR /etc/apdex-stream
VOLUME /var/lib/apdex-stream
# To publish the port, set APDEX_HTTP_ADDRESS=0.0.0.0:4195 and APDEX_HTTP_PASSWORD.
EXPOSE 4195
ENTRYPOINT ["apdex-stream"]
CMD ["streams", "pipelines"]

FROM base AS embedded
ENV APDEX_ENGINE_DIR=/opt/apdex-stream/engine
COPY --from=engine /engine /opt/apdex-stream/engine

FROM base
