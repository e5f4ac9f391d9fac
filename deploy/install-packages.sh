#!/bin/sh
# Install the Debian or Ubuntu packages that OpenFlows needs and this machine lacks.
# Further arguments, as PROGRAM=PACKAGE or /PATH=PACKAGE, add to the list.
set -eu

missing=
for pair in git=git redis-server=redis-server bwrap=bubblewrap python3=python3 "$@"; do
    case $pair in
        /*) [ -e "${pair%%=*}" ] ;;
        *) command -v "${pair%%=*}" >/dev/null ;;
    esac || missing="$missing ${pair#*=}"
done
python3 -c 'import ensurepip' 2>/dev/null || missing="$missing python3-venv ca-certificates"

if [ -n "$missing" ]; then
    if ! command -v apt-get >/dev/null; then
        echo "Install these with your package manager, then try again:$missing" >&2
        exit 1
    fi
    as_root=
    [ "$(id -u)" = 0 ] || as_root=sudo
    if [ -n "$as_root" ] && ! command -v sudo >/dev/null; then
        echo "There is no sudo. As root, run this, then try again: apt-get install$missing" >&2
        exit 1
    fi
    echo "Installing with ${as_root:+sudo }apt-get:$missing"
    case "$missing" in *redis-server*)
        echo "OpenFlows starts a Redis of its own, and does not use the service in that package."
        echo "To turn that service off: ${as_root:+sudo }systemctl disable --now redis-server"
    esac
    $as_root apt-get update -qq
    # shellcheck disable=SC2086
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends $missing >/dev/null
fi

if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    echo "OpenFlows needs Python 3.11 or later, and python3 is $(python3 --version)." >&2
    exit 1
fi
