"""Which calls a device gets, what they cost it, and what the report says. small has two devices."""

import collections
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from graphs import BUILD, Graph, assert_agree, block, calls, checked, normal, ours, theirs

import tenon.onnxruntime

LIST = "small,cpu_simd"
PLAIN = "matmul softmax add mul"


@pytest.fixture
def install(install_device, monkeypatch):
    def install(kernels=None, **options):
        install_device("small", **options)
        if kernels:
            monkeypatch.setenv("SMALL_KERNELS", kernels)

    return install


def transformer(layers=1, width=32):
    g = Graph()
    x = g.input(normal(2, 7, width))
    for layer in range(layers):
        x = g.Mul(block(g, x, width, seed=layer), 0.3)
    return g, x


# ---- Lists and rules ----


@pytest.mark.parametrize("device", ["small", "opencl"])
@pytest.mark.parametrize("rule", ["variable", "file", "only"])
def test_a_rule_holds_within_a_list(install_device, monkeypatch, tmp_path, device, rule):
    install_device(device)
    monkeypatch.setenv("TENON_BACKEND", f"{device},cpu_simd")
    if rule == "variable":
        monkeypatch.setenv("TENON_PREFER", "softmax=cpu_simd")
    else:
        with (tmp_path / "devices.ini").open("a") as file:
            file.write("\nonly = matmul" if rule == "only" else "\n[prefer]\nsoftmax.f32 = cpu_simd, cpu_ref")

    session = checked(*transformer())
    assert calls(session, "cpu_simd")["softmax"] == 1
    assert calls(session, device)["matmul"] >= 2


@pytest.mark.parametrize(
    "backend, rules, linear_on",
    [
        ("cpu_simd,small", "linear=small", "small"),
        ("cpu_simd,small", "linear.f32=small;*.f32=cpu_simd", "small"),
        (LIST, "linear=cpu_simd", "cpu_simd"),
        (LIST, "matmul=cpu_simd", "cpu_simd"),
    ],
)
def test_a_rule_holds_for_a_fused_operator(install, monkeypatch, backend, rules, linear_on):
    install()
    monkeypatch.setenv("TENON_PREFER", rules)
    session = checked(*transformer(), backend=backend)
    for name in "small", "cpu_simd":
        assert calls(session, name).get("linear", 0) == (6 if name == linear_on else 0)


def test_only_holds_for_a_fused_operator(install, tmp_path):
    install()
    with (tmp_path / "devices.ini").open("a") as file:
        file.write("\nonly = linear")
    session = checked(*transformer(), backend=LIST)
    assert set(calls(session, "small")) == {"upload", "linear", "download"}


def test_the_order_of_the_list_decides(install):
    install()
    for backend in None, "cpu_simd,small":
        assert calls(checked(*transformer(), backend=backend), "small") == {}


def test_a_list_or_a_rule_names_the_second_device(install, monkeypatch):
    install()
    session = checked(*transformer(), backend="small:1,cpu_simd")
    assert calls(session) == calls(session, "small:1")

    monkeypatch.setenv("TENON_PREFER", "layer_normalization=small:1")
    session = checked(*transformer(), backend="small:0,small:1")
    assert set(calls(session, "small:1")) == {"upload", "layer_normalization", "download"}
    with pytest.raises(Exception, match=r"small:2 is unavailable.*no index 2"):
        checked(*transformer(), backend="small:2")


# ---- Light groups ----


def test_a_device_with_only_add_gets_no_residual(install):
    install("add copy")
    g = Graph()
    x = g.input(normal(1, 8, 6, 6))
    for seed in range(3):
        x = g.Relu(g.Add(g.Conv(x, normal(8, 8, 3, 3, seed=seed) / 8, pads=[1] * 4), x))
    session = checked(g, g.Concat(x, x, axis=1), backend=LIST)
    assert calls(session, "small") == {}
    assert set(calls(session)) == {"conv", "copy"}


def test_light_calls_stay_beside_a_product_or_as_the_whole_graph(install):
    install("matmul exp")
    g = Graph()
    x = g.input(normal(3, 20))
    assert calls(checked(g, g.Exp(x), backend=LIST), "small")["exp"] == 1

    session = checked(g, g.Exp(g.Neg(g.Exp(g.MatMul(x, normal(20, 9) / 9)))), backend=LIST)
    assert calls(session, "small") == {"upload": 1, "matmul": 1, "exp": 1, "download": 1}


# ---- Alignment. The mock aborts on an operand that lacks it. ----


@pytest.mark.parametrize("verify", ["off", "fail"])
def test_views_at_odd_offsets_reach_an_aligned_device(install, monkeypatch, verify):
    install()
    monkeypatch.setenv("SMALL_ALIGNMENT", "256")
    monkeypatch.setenv("TENON_VERIFY", verify)
    g = Graph()
    x = g.input(normal(2, 14))
    left, right = g.Split(g.Exp(x), axis=1, num_outputs=2, outputs=2)
    y = g.Concat(g.Add(left, right), g.MatMul(right, normal(7, 11)), axis=1)
    assert calls(checked(g, y, backend="small"), "small")["add"] == 1


# ---- Splitting ----


def attention_operands(g, form, dtype):
    key_heads = 2 if form == "grouped" else 4
    q, k, v = (
        g.input(normal(2, heads, 5, 8, seed=i).astype(dtype))
        for i, heads in enumerate([4, key_heads, key_heads])
    )
    keys = 8 if "past" in form else 5
    seen = normal(2, 1, 5, keys) > -0.5
    seen[..., 0] = True
    seen[0, 0, 3] = False  # This query sees no key.

    mask = ""
    if "mask" in form:
        mask = g.input(seen if "bool" in form else np.where(seen, normal(keys), -np.inf).astype(dtype))
    past = [g.input(normal(2, 4, 3, 8, seed=seed).astype(dtype)) for seed in (5, 6) if "past" in form]
    return q, k, v, mask, *past


@pytest.mark.parametrize("dtype, tolerance", [(np.float32, 1e-5), (np.float16, 1e-3)])
@pytest.mark.parametrize(
    "form", ["plain", "grouped", "causal", "bool mask", "added mask", "causal past", "causal past bool mask"]
)
def test_attention_is_split_for_a_higher_backend(install, form, dtype, tolerance):
    install(PLAIN)
    g = Graph(opset=23)
    operands = attention_operands(g, form, dtype)
    outputs = g.Attention(*operands, is_causal=int("causal" in form), outputs=3)[: 3 if "past" in form else 1]
    model = g.model(*outputs)
    session = ours(model, LIST)
    assert_agree(session.run(None, g.feeds), ours(model, "cpu_ref").run(None, g.feeds), tolerance)
    assert (calls(session, "small")["matmul"], calls(session, "small")["softmax"]) == (2, 1)
    assert "attention" not in calls(session)


@pytest.mark.parametrize("kernels, rule", [("softmax add", ""), (PLAIN, "attention=cpu_simd"), (None, "")])
def test_attention_stays_whole_otherwise(install, monkeypatch, kernels, rule):
    install(kernels)
    monkeypatch.setenv("TENON_PREFER", rule)
    g = Graph(opset=23)
    session = checked(g, g.Attention(*attention_operands(g, "plain", np.float32)), backend=LIST)
    assert calls(session)["attention"] == 1


@pytest.mark.parametrize("norm", ["LayerNormalization", "RMSNormalization"])
@pytest.mark.parametrize("kernels", ["sub mul div add sqrt reduce_mean", "sub mul div add reduce_mean"])
def test_a_norm_is_split_for_a_backend_that_has_all_its_calls(install, norm, kernels):
    install(f"matmul {kernels}")
    g = Graph(opset=23)
    y = getattr(g, norm)(g.MatMul(g.input(normal(2, 3, 20)), normal(20, 9)), normal(3, 9), axis=1)
    session = checked(g, y, backend=LIST)
    assert bool(calls(session, "cpu_simd")) == ("sqrt" not in kernels)


# ---- Prepares ----


@pytest.fixture
def prepares(monkeypatch, capfd):
    """Counts each distinct prepare since the last count."""
    monkeypatch.setenv("TENON_LOG", "info")
    return lambda: collections.Counter(
        line for line in capfd.readouterr().err.splitlines() if ": prepare " in line
    )


@pytest.mark.parametrize("kernels", [None, PLAIN])
def test_each_distinct_call_is_prepared_once(install, monkeypatch, tmp_path, prepares, kernels):
    install(kernels)
    monkeypatch.setenv("TENON_RECORD", str(tmp_path / "calls.txt"))
    g, y = transformer(layers=3)
    session = checked(g, y, backend=LIST)
    first = prepares()
    recorded = {line.split(" *")[0].strip() for line in (tmp_path / "calls.txt").read_text().splitlines()}
    assert set(first.values()) == {1}
    assert len(first) == sum(line.split()[0] in calls(session, "small") for line in recorded)

    session.run(None, {"x0": normal(2, 9, 32)})
    assert sum(prepares().values()) == len(first)
    session.run(None, g.feeds)
    assert not prepares()


def test_a_new_shape_prepares_only_the_calls_that_changed(install, prepares):
    install()
    g = Graph()
    x, past = g.input(normal(1, 20)), g.input(normal(3, 20))
    y = g.Tanh(g.MatMul(g.MatMul(x, normal(20, 20)), g.Transpose(past)))
    session = checked(g, g.MatMul(g.MatMul(y, past), normal(20, 9)), backend=LIST)
    prepares()
    session.run(None, g.feeds | {past: normal(4, 20)})
    assert sum(prepares().values()) == 3


def test_a_plan_that_remembers_its_constants_is_not_shared(install, monkeypatch):
    install()
    monkeypatch.setenv("SMALL_KEEPS_CONSTANTS", "1")
    g, y = transformer(layers=2)
    session, feeds = checked(g, y, backend=LIST), {"x0": normal(2, 9, 32)}
    assert_agree(session.run(None, feeds), theirs(g.model(y)).run(None, feeds))


# ---- A full device. A layer has 0.6 MiB of weights. ----


LAYER_KERNELS = f"{PLAIN} linear layer_normalization gelu copy"


@pytest.fixture
def deep():
    g, y = transformer(layers=8, width=128)
    return g.model(y)


def runs_right(session, model, length):
    feeds = {"x0": normal(1, length, 128)}
    assert_agree(session.run(None, feeds), ours(model, "cpu_simd").run(None, feeds), 1e-4)


@pytest.mark.parametrize("devices", [["small"], ["small", "small:1"]])
def test_the_layers_that_do_not_fit_go_to_the_next_backend(install, deep, devices):
    install(LAYER_KERNELS, mebibytes=2)
    session = ours(deep, ",".join(["small:0", *devices[1:], "cpu_simd"]))
    runs_right(session, deep, 4)
    for device in devices:
        made = calls(session, device)
        assert made["linear"] >= 12 and made["upload"] + made["download"] <= 5
    assert calls(session, "cpu_simd")["linear"] >= 6

    # A longer input needs a larger workspace, for which more layers make room.
    runs_right(session, deep, 100)


def test_a_full_device_gives_one_warning(install, deep, tmp_path):
    """A process logs a warning only once, so this needs a new one."""
    install(LAYER_KERNELS, mebibytes=2)
    (tmp_path / "deep.onnx").write_bytes(deep)
    program = f"""if True:
        import numpy, tenon.onnxruntime
        session = tenon.onnxruntime.session("{tmp_path}/deep.onnx", backend="{LIST}")
        for length in 4, 60, 5:
            session.run(None, {{"x0": numpy.ones((1, length, 128), "f")}})"""
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert ended.stderr.splitlines() == [
        "tenon: warning: the memory of device small is full, so what does not fit runs on the next backend"
    ]


@pytest.mark.parametrize("length, least_kept", [(260, 36), (330, 21), (400, 21), (600, 48)])
def test_one_long_input_does_not_cost_the_device(install, deep, length, least_kept):
    install(LAYER_KERNELS, mebibytes=8)
    session = ours(deep, LIST)
    for each in 4, length, length:
        runs_right(session, deep, each)
    before = calls(session, "small")["linear"]
    runs_right(session, deep, 5)
    assert calls(session, "small")["linear"] - before >= least_kept


@pytest.mark.parametrize("keeps_constants", ["", "1"])
def test_spilling_repeats_no_prepare_of_the_layers_that_stay(
    install, monkeypatch, deep, prepares, keeps_constants
):
    if keeps_constants:
        monkeypatch.setenv("SMALL_KEEPS_CONSTANTS", "1")
    counts = []
    for mebibytes in 64, 2:
        install(LAYER_KERNELS, mebibytes=mebibytes)
        runs_right(ours(deep, LIST), deep, 4)
        counts.append(sum(prepares().values()))
    assert 0 < counts[1] <= counts[0]


def test_a_concat_with_a_large_weight_is_spilled(install):
    install("matmul copy", mebibytes=1)
    g = Graph()
    y = g.Concat(g.MatMul(g.input(normal(4, 256)), normal(256, 256) / 16), normal(1024, 256), axis=0)
    assert calls(checked(g, y, backend=LIST), "small")["matmul"] == 1


def test_threads_may_fill_a_device_together(install, deep):
    install(LAYER_KERNELS, mebibytes=2)
    session = ours(deep, LIST)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda length: runs_right(session, deep, length), range(2, 50, 4)))
    assert calls(session, "small")["linear"]


@pytest.mark.parametrize("rows", [9000, 8000])
def test_a_large_table_goes_alone(install, rows):
    """The shorter table fits, and leaves no room for the product."""
    install(mebibytes=1)
    g = Graph()
    y = g.MatMul(g.Gather(normal(rows, 32), g.input(np.array([5, 7000]))), normal(32, 900))
    session = checked(g, y, backend=LIST)
    assert (calls(session, "cpu_simd"), calls(session, "small")["matmul"]) == ({"gather": 1}, 1)


def test_a_full_device_is_an_error_without_a_next_backend(install, deep):
    install(LAYER_KERNELS, mebibytes=2)
    with pytest.raises(Exception, match=r"node '.*device 0 is full"):
        runs_right(ours(deep, "small"), deep, 4)


def test_an_input_that_fits_nowhere_does_not_cost_the_device(install):
    install()
    g = Graph()
    rows = g.input(np.array([2, 20]))
    session = checked(
        g, g.ReduceSum(g.MatMul(g.Expand(g.input(normal(20)), rows), normal(20, 9))), backend=LIST
    )
    with pytest.raises(Exception, match="out of memory"):
        session.run(None, g.feeds | {rows: np.array([1 << 40, 20])})
    session.run(None, g.feeds)
    assert calls(session, "small")["matmul"] == 2


# ---- The report ----


def test_a_profile_waits_after_each_call(install_device):
    install_device("lazy")
    g = Graph()
    y = g.Clip(g.input(normal(100)), 0.0)
    for profile, note in (False, "timed until enqueued"), (True, ""):
        session = checked(g, y, backend="lazy", profile=profile)
        assert [node.note for node in tenon.onnxruntime.nodes(session) if node.operator == "clip"] == [note]
        assert ("profile=True" in tenon.onnxruntime.report(session)) != profile


def test_a_profile_finds_a_fault_at_its_call(install):
    install("exp", fail_late=1)
    g = Graph()
    y = g.Exp(g.Exp(g.input(normal(3)), name="first"), name="second")
    with pytest.raises(Exception, match=r"'first'.*fault of an earlier call"):
        checked(g, y, backend="small", profile=True)


def test_the_transfers_that_a_kernel_would_save(install, monkeypatch, tmp_path):
    g = Graph()
    x = g.input(normal(3, 20))
    for seed in range(3):
        x = g.Div(g.Div(g.MatMul(x, normal(20, 20, seed=seed)), 3.0), 2.0)
    y = g.Tanh(g.Exp(g.MatMul(x, normal(20, 9))))

    install("matmul div")
    assert sum(calls(checked(g, y, backend=LIST))[way] for way in ("upload", "download")) == 2

    install("matmul")
    monkeypatch.setenv("TENON_RECORD", str(tmp_path / "calls.txt"))
    session = checked(g, y, backend=LIST)
    assert tenon.onnxruntime.missing_kernels(session) == [
        tenon.onnxruntime.MissingKernel("small", "div", "f32", 6)
    ]
    assert ["small", "div.f32", "6", "of", "8"] in [
        *map(str.split, tenon.onnxruntime.report(session).splitlines())
    ]

    del session
    monkeypatch.delenv("TENON_RECORD")
    command = [BUILD / "bin/tenon", "explain", "--calls", tmp_path / "calls.txt", "--backend", "small"]
    assert (
        "Of the 8 recorded transfers, one more kernel would save: TRANSFERS KERNEL 6 div.f32 It"
        in " ".join(subprocess.check_output(command, text=True).split())
    )
    first = json.loads(subprocess.check_output([*command, "--json"]))[0]
    assert (first["call"].split()[0], first["transfers_saved"]) == ("div", 6)


def test_a_fused_kernel_is_missed_too(install):
    install("matmul add")
    g = Graph()
    x = g.MatMul(g.input(normal(3, 20)), normal(20, 20) / 5)
    x = g.Mul(g.Mul(x, 0.5), g.Add(g.Erf(g.Div(x, 2**0.5)), 1.0))
    x = g.Relu(g.Add(g.MatMul(x, normal(20, 20) / 5), normal(20)))
    session = checked(g, g.MatMul(x, normal(20, 9)), backend=LIST, optimise=False)
    saved = {each.operator: each.transfers for each in tenon.onnxruntime.missing_kernels(session)}
    assert saved["gelu"] >= 2
    assert saved["linear"] == 2
