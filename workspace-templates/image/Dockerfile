# The image for the `docker` provider, and for the Coder templates.
#   docker build --tag openflows-workspace --build-arg TOOLCHAINS="python node go rust" .
ARG BASE=debian:trixie-slim
FROM ${BASE}

ARG TOOLCHAINS="python node"
# More Debian packages, such as a database server for `services`.
ARG PACKAGES=""

# OpenFlows itself needs git and python3. Under Coder it needs bubblewrap too, and Coder needs curl.
RUN set -eu; \
    packages="bubblewrap ca-certificates curl git python3 ${PACKAGES}"; \
    for toolchain in ${TOOLCHAINS}; do \
        case "$toolchain" in \
            python) more="python3-venv python3-dev python-is-python3 build-essential" ;; \
            node) more="nodejs npm" ;; \
            go) more="golang-go" ;; \
            rust) more="cargo rustfmt build-essential" ;; \
            *) echo "TOOLCHAINS takes python, node, go and rust, not $toolchain" >&2; exit 1 ;; \
        esac; \
        packages="$packages $more"; \
    done; \
    apt-get update; \
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $packages; \
    rm -rf /var/lib/apt/lists/*
