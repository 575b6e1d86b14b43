# What install.sh and wheel.sh share. They set $work, which is removed at the end.
passed=0
trap 'rm -rf "$work"' EXIT
trap 'echo "$passed passed, 1 failed (line $LINENO)"' ERR
unset "${!TENON_@}" MAKEFLAGS MAKELEVEL

# expect TEXT COMMAND...
expect() {
    local said
    said=$("${@:2}" 2>&1) && [[ $said == *"$1"* ]] || { echo "expected '$1' from ${*:2}, but got: $said"; return 1; }
    passed=$((passed + 1))
}
