# The daemon's image. From the repository's root:
#
#   docker build -f deploy/Dockerfile --build-arg VERSION="$(git describe --tags --always)" -t codemode .

# Has Go, g++, make and CA certificates.
ARG BUILD_IMAGE=golang:1.26-bookworm
# Has /bin/micromamba, which installs libnode.
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2
# Has bash, and a glibc at least as new as the build image's.
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${BUILD_IMAGE} AS build
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
WORKDIR /src
COPY Makefile ./
COPY scripts/conda scripts/
RUN make /src/.cache/libnode/include/node/v8.h
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=unknown
RUN make dist-tree VERSION="${VERSION}" && install -m 755 deploy/codemode-health .cache/bundle/bin/

FROM ${BASE_IMAGE}
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build /src/.cache/bundle /opt/codemode
ENV PATH=/opt/codemode/bin:/usr/local/bin:/usr/bin:/bin
ENV CODEMODE_ENGINE=v8
USER 1000:1000
EXPOSE 8780 8781
ENTRYPOINT ["codemode"]
# These addresses are refused until there is a token file.
CMD ["serve", "--listen=:8780", "--admin=:8781"]
