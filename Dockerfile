# Three images, each a target: operator, trainer-cpu and trainer-cuda. `make images` builds them all.
# To build from a mirror, or on base images pinned by digest, set these arguments.
ARG GO_IMAGE=docker.io/library/golang:1.27.5-trixie
ARG PYTHON_IMAGE=docker.io/library/python:3.15-slim-trixie
ARG STATIC_IMAGE=gcr.io/distroless/static-debian13:nonroot
# Its glibc must be no older than GO_IMAGE's.
ARG CC_IMAGE=gcr.io/distroless/cc-debian13:nonroot

FROM ${GO_IMAGE} AS source
# Without SIMD the CPU backend is ten times slower.
ENV GOEXPERIMENT=simd CGO_ENABLED=0
WORKDIR /src
COPY . .

FROM source AS build-operator
ARG GOPROXY=""
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -ldflags='-s -w' -o /out/ ./cmd/quantmark-operator

FROM source AS build-trainer-cpu
ARG GOPROXY=""
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -ldflags='-s -w' -o /out/ ./cmd/quantmark

FROM source AS build-trainer-cuda
ARG GOPROXY=""
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=1 go build -tags xla -ldflags='-s -w' -o /out/ ./cmd/quantmark

# XLA's CUDA plugin and NVIDIA's libraries, out of the wheels that JAX uses. No Python reaches the final image.
# The plugin and GoMLX both look for the libraries in ../nvidia, seen from the plugin. cuDNN also needs zlib.
FROM ${PYTHON_IMAGE} AS cuda
ARG PIP_INDEX_URL=""
COPY config/image/cuda-wheels.txt /
RUN python3 -m pip install --no-cache-dir --no-compile --no-deps --only-binary=:all: --require-hashes \
        --requirement /cuda-wheels.txt --target /cuda \
    && mv /cuda/jax_plugins/xla_cuda13 /cuda/pjrt \
    && cp /usr/lib/x86_64-linux-gnu/libz.so.1 /cuda/nvidia/cudnn/lib/ \
    && rm -r /cuda/jax_plugins /cuda/pjrt/*.py /cuda/nvidia/*/include \
    && find /cuda -name '*.a' -delete

FROM ${STATIC_IMAGE} AS operator
COPY --from=build-operator /out/quantmark-operator /usr/local/bin/
# A number, since the kubelet cannot tell whether a name is root.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/quantmark-operator"]

FROM ${STATIC_IMAGE} AS trainer-cpu
COPY --from=build-trainer-cpu /out/quantmark /usr/local/bin/
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/quantmark"]

FROM ${CC_IMAGE} AS trainer-cuda
COPY --from=cuda /cuda /opt/cuda
# GoMLX logs an error if this is missing.
COPY --from=cuda /etc/ld.so.conf /etc/
COPY --from=build-trainer-cuda /out/quantmark /usr/local/bin/
# The node supplies the driver, which GKE mounts under /usr/local/nvidia. NVIDIA_VISIBLE_DEVICES is left to the device
# plugin: set here, it would hand the node's GPUs to a pod that asked for none.
ENV QUANTMARK_PJRT_PLUGIN=/opt/cuda/pjrt/xla_cuda_plugin.so \
    XLA_FLAGS=--xla_gpu_cuda_data_dir=/opt/cuda/nvidia/cu13 \
    GOMLX_NO_AUTO_INSTALL=1 \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/quantmark"]
