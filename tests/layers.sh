#!/bin/bash
# Usage: tests/layers.sh
# Checks the source by its includes: a folder uses only the layers below it, and outside the plugins no modules use
# each other in a circle. A module is NAME.c with NAME.h.
set -euo pipefail

# Each list rises. A folder may use those before it in its own list.
layers=(
    'core/base core/config core/backend core/ops core/call'
    'conformance/base conformance/data conformance/compare conformance/suite conformance/derive conformance/ops
     conformance/library conformance/io conformance/workers conformance/runner conformance/reports'
    'graph/base graph/ir graph/passes graph/schedule graph/run'
    'tools/onnxruntime/model tools/onnxruntime/ops tools/onnxruntime/runtime'
)

# What one part may use of another, beside the installed headers: "USER USED", as patterns.
bridges=(
    'conformance/* core/base/check_entry.h'
    'graph/* core/base/arena.h'
    'graph/* core/base/hash.h'
    'tools/cli/* conformance/*'
    'tools/cli/* core/base/pool.h'
    'tools/onnxruntime/* graph/*'
    'tools/torch/* graph/*'
    'tools/torch/* tools/python/native/dlpack.h'
    'tools/torch/* tools/python/native/python_api.h'
    'bench/* conformance/*'
    'bench/* plugins/cpu_onednn/*'
)

declare -A level
for list in "${layers[@]}"; do
    height=0
    for folder in $list; do level[$folder]=$((++height)); done
done

part_of() {
    [[ $1 =~ ^(tools/[^/]+|plugins/[^/]+|[^/]+) ]]
    REPLY=${BASH_REMATCH[1]}
}

# 0 for a file in a part without layers.
level_of() {
    REPLY=${1%/*}
    while [[ -z ${level[$REPLY]-} && $REPLY == */* ]]; do REPLY=${REPLY%/*}; done
    REPLY=${level[$REPLY]-0}
}

may_use() {
    local user=$1 used=$2 own bridge
    part_of "$user" && own=$REPLY
    part_of "$used"
    if [[ $own == "$REPLY" ]]; then
        level_of "$user" && own=$REPLY
        level_of "$used"
        ((REPLY <= own))
        return
    fi
    for bridge in "${bridges[@]}"; do
        [[ "$user $used" == $bridge ]] && return
    done
    return 1
}

# Prints "USER USED" for each module that one includes.
uses() {
    grep -rHo --include='*.[ch]' --include='*.cu' --include='*.cuh' '^#include "[^"]*"' core conformance graph plugins tools bench |
        sed 's/:#include "/ /; s/"$//' | while read -r file name; do
        for used in "${file%/*}/$name" "core/$name" "$name" ''; do [ -e "$used" ] && break; done
        [ -n "$used" ] || continue # The build makes it.
        [[ $used != *..* ]] || used=$(realpath -s --relative-to=. "$used")
        may_use "$file" "$used" || { echo "$file must not include $used" >&2 && return 1; }
        [[ $file == plugins/* ]] || echo "${file%.*} ${used%.*}"
    done
}

uses | tsort >/dev/null
echo 'The source depends one way'
