# What every play may call.
h() { openflows-harness "$@"; }
put() { [[ $1 != */* || -d ${1%/*} ]] || mkdir -p "${1%/*}"; printf %s "$2" > "$1"; }
save() { git add --all; git diff --cached --quiet || git commit --quiet --message "$1"; }
hold() { echo "holding $1"; while [ -e "$PLAYS/$1" ]; do sleep 0.2; done; }
