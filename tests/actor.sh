# An agent for the `command` runtime: runs the script that a test wrote for its step.
# It starts thousands of times, and bash starts faster than Python.
set -e
dispatch=$(openflows-harness dispatch read)
string_or_number='"((\\.|[^"\\])*)"|([0-9]+)'
for field in title step round contract_path; do
    [[ $dispatch =~ \"$field\":\ *($string_or_number) ]]
    printf -v "$field" %s "${BASH_REMATCH[2]}${BASH_REMATCH[4]}"  # with JSON's escapes left in
done
export PLAYS=${0%/*} CONTRACT=$contract_path
declare -A scripts
. "$PLAYS/plays.sh"
script=${scripts["$title $step.$round"]:-${scripts["$title $step"]?}}
exec /bin/bash -ec '. "$PLAYS/prelude.sh"'$'\n'"$script"
