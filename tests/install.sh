#!/bin/bash
# Usage: tests/install.sh BUILD
# Installs Tenon, and uses the install as an application, a vendor and a Python user would.
set -euo pipefail
build=$(realpath "$1") source=$PWD work=$(mktemp -d) passed=0
trap 'rm -rf "$work"' EXIT
trap 'echo "$passed passed, 1 failed (line $LINENO)"' ERR
unset "${!TENON_@}" MAKEFLAGS MAKELEVEL
prefix=$work/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig PATH=$prefix/bin:$PATH XDG_CONFIG_HOME=$work

# expect TEXT COMMAND...
expect() {
    local said
    said=$("${@:2}" 2>&1) && [[ $said == *"$1"* ]] || { echo "expected '$1' from ${*:2}, but got: $said"; return 1; }
    passed=$((passed + 1))
}
in_source() { make -s -C "$source" BUILD="$build" "$@"; }

in_source install PREFIX="$prefix" dist
cd "$work"
expect "$prefix/lib/tenon/cpu_simd.so" tenon backends
expect 'tools/template/Makefile' tar -tf "$build"/tenon-*.tar.gz

sed -n '/^```c$/,/^```$/{/```/!p}' "$source/README.md" >first.c
cmp first.c "$source/examples/first.c"
cc first.c $(pkg-config --cflags --libs tenon) -o first
expect '0 3 6' ./first
sed -n '/^```cmake$/,/^```$/{/```/!p}' "$source/docs/api.md" >CMakeLists.txt
{ cmake -B by-cmake -DCMAKE_PREFIX_PATH="$prefix" && cmake --build by-cmake; } >/dev/null
expect '0 3 6' by-cmake/first

tenon new-plugin acme >/dev/null
expect ' 0 failed' make -C acme check install
expect 'backend: acme' sh -c 'tenon run gaussian shape=3 -o x.npy && tenon run clip x.npy min=0 -v'
# The guide's second kernel, pasted where the guide says.
sed -n '/^```c$/,/^```$/{/```/!p}' "$source/docs/writing-a-backend.md" >second.txt
sed -i -e '/^static const tn_kernel \*const kernels/{r second.txt' -e 'd}' acme/acme.c
expect 'abs   ' make -C acme check
make -s -C acme uninstall

if [ -e "$prefix/lib/tenon/cpu_onednn.so" ]; then
    expect ' 0 failed' make -C "$source" ALONE=cpu_onednn BUILD="$work/alone" check
fi

cp -r "$source/tools/python" package
python3 -m venv venv
venv/bin/pip install --quiet --no-compile ./package
expect '[1. 2.]' env LD_LIBRARY_PATH="$prefix/lib" venv/bin/python -c 'import tenon; print(tenon.clip([1.0, 5.0], max=2))'

echo 'clip = cpu_ref' >>"$prefix/etc/tenon/tenon.ini"
in_source install PREFIX="$prefix" >/dev/null
expect 'backend: cpu_ref' tenon run clip x.npy -v
in_source uninstall PREFIX="$prefix"
expect "<$prefix/etc/tenon/tenon.ini>" echo "<$(find "$prefix" ! -type d)>"

in_source install PREFIX=/usr DESTDIR="$work/root"
expect "$work/root/etc/tenon/tenon.d/cpu_simd.ini" root/usr/bin/tenon explain clip x.npy
echo "$passed passed, 0 failed"
