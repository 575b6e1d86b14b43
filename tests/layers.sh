#!/bin/bash
# Usage: tests/layers.sh
# Checks core/ by its includes: a folder uses only those before it, and no modules use each other in a circle.
# A module is NAME.c with NAME.h. The files that check an operator lie beside it, but belong to the check library.
set -euo pipefail
cd core
declare -A level=([base]=1 [config]=2 [backend]=3 [ops]=4 [call]=5 [check]=6)

folder_of() {
    case $1 in
    *_check.[ch] | */cases/*) echo check ;;
    *) echo "${1%%/*}" ;;
    esac
}

# Prints "USER USED" for each module that one includes.
uses() {
    grep -rHo --include='*.[ch]' '^#include "[^"]*"' -- * | sed 's/:#include "/ /; s/"$//' | while read -r file name; do
        [ -e "${file%/*}/$name" ] && name=${file%/*}/$name
        [ -e "$name" ] || continue # The build makes it.
        user=$(folder_of "$file") used=$(folder_of "$name")
        if ((level[$used] > level[$user])) || [[ $user == check && $used != check && $name != base/check_entry.h ]]; then
            echo "core/$file must not include core/$name" >&2
            return 1
        fi
        echo "${file%.*} ${name%.*}"
    done
}

uses | tsort >/dev/null
echo 'core/ depends one way'
