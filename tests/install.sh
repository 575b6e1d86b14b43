#!/bin/bash
# Usage: tests/install.sh BUILD
# Installs Tenon, and uses the install as an application, a vendor and a Python user would.
set -euo pipefail
build=$(realpath "$1") source=$PWD work=$(mktemp -d)
. tests/expect.sh
prefix=$work/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig PATH=$prefix/bin:$PATH XDG_CONFIG_HOME=$work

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

# finds_version REQUEST
finds_version() {
    mkdir -p versions && rm -rf versions/out
    printf '%s\n' 'cmake_minimum_required(VERSION 3.19)' 'project(versions NONE)' "find_package(tenon $1 QUIET)" \
        'message("found: ${tenon_FOUND}")' >versions/CMakeLists.txt
    cmake -S versions -B versions/out -DCMAKE_PREFIX_PATH="$prefix"
}
version=$(pkg-config --modversion tenon)
for request in 0.5 "0.5...$version" '1...<99' "$version EXACT"; do expect 'found: 1' finds_version "$request"; done
for request in 99 0.1...0.9 "0.5...<$version" 98...99; do expect 'found: 0' finds_version "$request"; done

expect 'Ben Hoyt' cat "$prefix/share/doc/tenon/notices/inih.txt"
expect 'The OpenBLAS Project' cat "$prefix/share/doc/tenon/notices/OpenBLAS.txt"
expect 'Intel Corp' cat "$prefix/share/doc/tenon/notices/LAPACKE.txt"

mv "$prefix" moved
(
    export PKG_CONFIG_PATH=$work/moved/lib/pkgconfig
    cc first.c $(pkg-config --cflags --libs tenon) -o first
    { cmake -B by-cmake-moved -DCMAKE_PREFIX_PATH="$work/moved" && cmake --build by-cmake-moved; } >/dev/null
    moved/bin/tenon new-plugin mover >/dev/null
    make -s -C mover install
)
expect '0 3 6' ./first
expect '0 3 6' by-cmake-moved/first
expect "$work/moved/lib/tenon/mover.so" moved/bin/tenon backends
rm moved/lib/tenon/mover.so moved/etc/tenon/tenon.d/mover.ini
mv moved "$prefix"

tenon new-plugin acme >/dev/null
expect ' 0 failed' make -C acme check install
expect 'backend: acme' sh -c 'tenon run gaussian shape=3 -o x.npy && tenon run clip x.npy min=0 -v'
# The guide's second kernel, pasted where the guide says.
sed -n '/^```c$/,/^```$/{/^```$/q; /```/!p}' "$source/docs/writing-a-backend.md" >second.txt
sed -i -e '/^static const tn_kernel \*const kernels/{r second.txt' -e 'd}' acme/acme.c
make -s -C acme
expect ' 0 failed, 0 refused' tenon conform acme/acme.so --op matmul --label known,empty,layouts,random
make -s -C acme uninstall

expect 'not both' sh -c '! tenon new-plugin swift --with-op --device'
expect 'cuda means another device' sh -c '! tenon new-plugin cuda --device'
expect 'end it with a letter' sh -c '! tenon new-plugin swift-'
tenon new-plugin swift --with-op >/dev/null
expect 'swift.hard_swish   ' make -C swift check install CFLAGS='-O2 -Wall -Wextra -Werror'
tenon run gaussian shape=2 mean=1 std=0 -o ones.npy
expect '[0.6666667, 0.6666667]' tenon run swift.hard_swish ones.npy
make -s -C swift uninstall

if [ -e "$build/tests/opencl.so" ]; then
    cp -r "$source/examples/opencl_backend" .
    make -s -C opencl_backend clean opencl.so

    tenon new-plugin my-gpu --device >/dev/null
    expect 'device my-gpu' make -C my-gpu check CONFORM='--op add --label known'
    echo 'option.device = 99' >>my-gpu/my-gpu.ini
    expect "there is no OpenCL device '99'" sh -c '! make -C my-gpu check'

    tenon new-plugin opencl --device >/dev/null
    make -s -C opencl install CFLAGS='-O2 -Wall -Wextra -Werror'
    expect ' 0 failed' tenon conform opencl ${OPENCL_CONFORM-}
    expect 'backend: opencl' tenon run add ones.npy ones.npy --backend opencl -v
    expect 'it needs work groups of 256, and the device allows 128' \
        env POCL_MAX_WORK_GROUP_SIZE=128 tenon conform opencl --op matmul --depth 1 --label known,shapes
    expect 'unavailable: there is no OpenCL platform' env OCL_ICD_VENDORS="$work/none" tenon backends
    make -s -C opencl uninstall
else
    echo 'The OpenCL example is skipped: it needs ocl-icd-opencl-dev and pocl-opencl-icd'
fi

if [ -e "$prefix/lib/tenon/cpu_onednn.so" ]; then
    expect ' 0 failed' make -C "$source" ALONE=cpu_onednn BUILD="$work/alone" CONFORM='--label known' check
fi

python3 -m venv venv
venv/bin/pip install --quiet --no-compile numpy
expect '[1. 2.]' env PYTHONPATH="$source/tools/python" TENON_LIBRARY="$prefix/lib/libtenon.so.1" \
    venv/bin/python -c 'import tenon; print(tenon.clip([1.0, 5.0], max=2))'
if [ -e "$build/lib/libtenon_onnxruntime.so" ]; then
    expect "$prefix/lib/libtenon.so.1" ldd "$prefix/lib/libtenon_onnxruntime.so"
fi

echo 'clip = cpu_ref' >>"$prefix/etc/tenon/tenon.ini"
in_source install PREFIX="$prefix" >/dev/null
expect 'backend: cpu_ref' tenon run clip x.npy -v
in_source uninstall PREFIX="$prefix"
expect "<$prefix/etc/tenon/tenon.ini>" echo "<$(find "$prefix" ! -type d)>"

in_source install PREFIX=/usr DESTDIR="$work/root"
expect "$work/root/etc/tenon/tenon.d/cpu_simd.ini" root/usr/bin/tenon explain clip x.npy
echo "$passed passed, 0 failed"
