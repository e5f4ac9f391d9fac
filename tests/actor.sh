# An agent for the `command` runtime: runs the script that a test wrote for its step.
# It starts thousands of times, and in Python it would take ten times as long.
prelude='
h() { openflows-harness "$@"; }
put() { mkdir -p "$(dirname "$1")"; printf %s "$2" > "$1"; }
save() { git add --all; git diff --cached --quiet || git commit --quiet --message "$1"; }
hold() { echo "holding $1"; while [ -e "$PLAYS/$1" ]; do sleep 0.2; done; }
'
set -e
dispatch=$(openflows-harness dispatch read)
for field in title step round contract_path; do  # each has a line of its own
    value=${dispatch#*$'\n'"  \"$field\": "}
    value=${value%%,$'\n'*}
    value=${value#\"}
    printf -v "$field" %s "${value%\"}"
done
export PLAYS=${0%/*} CONTRACT=$contract_path
declare -A scripts
. "$PLAYS/plays.sh"
script=${scripts["$title $step.$round"]:-${scripts["$title $step"]?}}
exec /bin/bash -ec "$prelude$script"
