#!/bin/bash
# Usage: tests/wheel.sh
# Builds the wheel, and uses it in a new environment as a Python user and a vendor would.
set -euo pipefail
source=$PWD work=$(mktemp -d)
. tests/expect.sh
export XDG_CONFIG_HOME=$work
unset PYTHONPATH LD_LIBRARY_PATH PKG_CONFIG_PATH
cd "$work"

python3 -m venv 'an env'
export PATH="$work/an env/bin:$PATH"
pip wheel --quiet --no-deps "$source"
pip install --quiet --no-compile tenon_ops-*-cp310-abi3-*.whl auditwheel onnxruntime py-rattler
expect 'is consistent with the following platform tag: "manylinux_' sh -c 'auditwheel show *.whl | tr "\n" " "'

expect '[1. 2.]' python -c 'import tenon; print(tenon.clip([1.0, 5.0], max=2))'
expect "$work/an env/lib/" tenon backends
expect "['cpu_simd', 'cpu_ref']" python -c 'import tenon; print(tenon.backends())'
expect "$source/build/lib/tenon/cpu_simd.so" env TENON_LIBRARY="$source/build/lib/libtenon.so" TENON_LOG=info \
    python -c 'import tenon; tenon.neg([1.0])'
expect '[3.]' env TENON_VERIFY=fail python -c 'import tenon; print(tenon.add([1.0], [2.0]))'
expect "$(python -c 'import importlib.metadata as m; print("tenon", m.version("tenon-ops"))')" tenon --version
for file in _operators.pyi torch/_operators.pyi torch/compiler/lowerings/views.py _installed/lib/libtenon_torch.so \
    _installed/include/tenon/plugin.h _installed/share/doc/tenon/notices/OpenBLAS.txt; do
    expect "tenon/$file" python -m zipfile -l tenon_ops-*.whl
done

# The extension is built against one Python's headers, and runs on all from 3.10. Its own is also rebuilt against
# the newest, whose macros assume that True and None never die.
cat >repeated.py <<'END'
import numpy as np, tenon
x = np.ones(3, np.float32)
again = tenon.add.prepare(x, x)
for _ in range(20000):
    again(), tenon.dynamic_quantize_linear(x)
print(again())
END
for version in 3.10 3.13; do
    python "$source/tests/conda_install.py" "$work/python$version" "python $version.*" pip
    "python$version/bin/python" -m pip install --quiet --no-compile tenon_ops-*.whl
    expect '[2. 2. 2.]' "python$version/bin/python" repeated.py
done
make -s -C "$source" PYTHON="$work/python3.13/bin/python" PYTHON_NATIVE="$work/newest.so" "$work/newest.so"
cp newest.so python3.10/lib/python3.10/site-packages/tenon/_native.abi3.so
expect '[2. 2. 2.]' python3.10/bin/python repeated.py

tenon new-plugin my-acme --with-op >/dev/null
pip wheel --quiet --no-deps ./my-acme
pip install --quiet my_acme-0.1.0-py3-none-linux_*.whl
expect 'Requires: tenon-ops' pip show my-acme
mv my-acme built
cat >ranked.py <<'END'
import numpy as np, tenon
x = np.ones(3, np.float32)
print(tenon.clip.prepare(x, min=0).backend, tenon.backends())
END
expect "my-acme ['my-acme', 'cpu_simd'" python ranked.py
expect "cpu_ref ['my-acme'" env TENON_PREFER=clip=cpu_ref python ranked.py
expect ' 0 failed' tenon conform my-acme --label known,paddle
mkdir -p tenon/tenon.d
printf '[backend.my-acme]\npriority = 1\n' >tenon/tenon.d/lower.ini
expect "cpu_simd ['cpu_simd', 'my-acme'" python ranked.py
rm -r tenon
expect 'TenonExecutionProvider' python -c '
import onnxruntime.datasets, tenon.onnxruntime
print(tenon.onnxruntime.session(onnxruntime.datasets.get_example("sigmoid.onnx"), backend="my-acme,cpu_simd").get_providers())'
pip uninstall --quiet --yes my-acme
expect "cpu_simd ['cpu_simd', 'cpu_ref']" python ranked.py
# What the build has left in the project's folder is no broken backend.
expect "['cpu_simd', 'cpu_ref']" env -C built python -W error -c 'import tenon; print(tenon.backends())'

if [ -e "$source/build/tests/opencl.so" ]; then
    tenon new-plugin gpu --device >/dev/null
    pip install --quiet ./gpu
    expect '[2. 4.]' python -c '
import numpy, tenon
x = tenon.to_device(numpy.float32([1, 2]), "gpu")
print(tenon.add(x, x).numpy())'
else
    echo 'The project for a device is skipped: it needs ocl-icd-opencl-dev and pocl-opencl-icd'
fi
echo "$passed passed, 0 failed"
