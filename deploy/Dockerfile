# NEXUS, a worker or Redis. From the repository's root:
#   docker build --tag openflows --file deploy/Dockerfile .
ARG BASE=debian:bookworm-slim
FROM ${BASE}

# Sandboxes see this image's /usr, so list here what your repositories need to build and test.
ARG PACKAGES="build-essential python3-dev python-is-python3 nodejs npm"
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git openssh-client python3-venv redis-server ${PACKAGES} \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/openflows openflows

# The agent CLIs: claude, codex, or claude,codex.
ARG AGENTS=claude
COPY . /tmp/source
RUN python3 -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --disable-pip-version-check \
        --constraint /tmp/source/requirements.lock "/tmp/source[${AGENTS}]" \
    && rm -rf /tmp/source

ENV PATH=/opt/venv/bin:$PATH LANG=C.UTF-8 OPENFLOWS_HOME=/var/lib/openflows/state
USER 10001
WORKDIR /var/lib/openflows
ENTRYPOINT ["openflows"]
CMD ["--help"]
