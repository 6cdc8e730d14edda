# One image for the operator, the stitcher and the workers. Both base images are Debian.
ARG BUILDER=docker.io/library/rust:1.95-bookworm
ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS runtime
# "true" adds Mesa's Vulkan drivers: AMD, Intel, and a software one that can hide a broken NVIDIA set-up.
ARG MESA=false
# NVIDIA's Vulkan driver loads libXext and libEGL even without a display. Debian's libegl1 depends on
# Mesa, so that package alone is unpacked.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libvulkan1 libxext6 libglvnd0 tini \
    && if [ "$MESA" = true ]; then \
        apt-get install -y --no-install-recommends libegl1 mesa-vulkan-drivers; \
    else \
        cd /tmp && apt-get download libegl1 && dpkg -x libegl1_*.deb / && rm libegl1_*.deb && ldconfig; \
    fi \
    && rm -rf /var/lib/apt/lists/* /var/cache/apt/*
# Vulkan is part of `graphics`, which is not a default. NVIDIA_VISIBLE_DEVICES stays unset: it would
# hand a pod GPUs that it was not given.
ENV NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility
LABEL org.opencontainers.image.title=Quatfarm \
    org.opencontainers.image.description="A render farm for quaternion Julia sets" \
    org.opencontainers.image.licenses="MIT OR Apache-2.0"
USER 65532:65532
# As process 1, a worker that is still starting would not hear SIGTERM, and would hold its GPU until killed.
ENTRYPOINT ["/usr/bin/tini", "--", "/usr/local/bin/quatfarm"]

# `--target prebuilt` skips the compiler and takes the file `quatfarm` from the build context.
FROM runtime AS prebuilt
COPY quatfarm /usr/local/bin/quatfarm

# What release/build makes.
FROM prebuilt AS released
COPY LICENSE-* NOTICES.txt /usr/share/doc/quatfarm/

FROM ${BUILDER} AS compiled
# A file of CAs, for a proxy before the crate registry.
ARG CARGO_HTTP_CAINFO=/etc/ssl/certs/ca-certificates.crt
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked && cp target/release/quatfarm /quatfarm

FROM runtime
COPY --from=compiled /quatfarm /usr/local/bin/quatfarm
