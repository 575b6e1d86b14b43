"""The benchmark of operators: its rows parse, the libraries agree on them, and its timing loop keeps its rules."""

import time
from pathlib import Path

import numpy as np
import pytest
import torch

from bench.calls import Call, read_calls
from bench.operators.__main__ import sections
from bench.operators.contestant import Library, agrees
from bench.operators.sweep import MAKERS
from bench.operators.tables import Result, write_page
from bench.timing import take_turns, time_turn

PAGE = Path(__file__).parents[3] / "docs/performance.md"


@pytest.fixture(scope="module")
def rows():
    """Reading a list fails on any line that is not a valid call."""
    return sections(sweep_count=1000, seed=1)


def size(call):
    return sum(operand.span for operand in (*call.inputs, *call.outputs))


def test_the_libraries_agree_on_the_smallest_call_of_each_operator(rows):
    calls = [row for section in rows.values() for row in section if isinstance(row, Call)]
    # Some peers keep long sums of 16-bit floats in 16 bits.
    calls = [call for call in calls if not call.dtypes & {"f16", "bf16"}]
    smallest = {call.op: call for call in sorted(calls, key=size, reverse=True)}
    assert smallest.keys() == MAKERS.keys()

    tenon, *peers = (Library(name, torch.get_num_threads()) for name in ("tenon", "numpy", "torch"))
    uncompared = set()
    for call in smallest.values():
        ours = tenon.load(call)
        answers = [answer for peer in peers if (answer := peer.load(call)) is not None]
        assert all(agrees(call, answer, ours) for answer in answers), call.title
        assert not agrees(call, 2 * ours + 1, ours), call.title
        if not answers:
            uncompared.add(call.op)
    assert uncompared <= {"dynamic_quantize_linear", "linear_integer", "matmul_integer"}


def test_the_page_has_a_table_for_each_section(rows, tmp_path):
    page = tmp_path / PAGE.name
    page.write_text(PAGE.read_text())
    seconds = {"tenon": 1.0, "torch": 2.0}
    write_page(page, {heading: [Result(each[0], seconds)] for heading, each in rows.items()}, {}, 2)
    for heading, section in rows.items():
        table = page.read_text().split(f"### {heading}\n")[1].split("###")[0]
        assert f"| {section[0].title} | 1,000 | 2,000 | **2.00x** |" in table


def test_comments_give_titles_and_settings(tmp_path):
    path = tmp_path / "rows.txt"
    path.write_text(
        '#: group="a group" target=2\n'
        "abs f32[2,3]:[1,2]@-2:-1  # A title  #: target=3\n"
        "# Only a comment.\n"
        "clip i32{1,2,3} min=2\n"
        "#:\n"
        "clip f32[4]@0:1 max=inf\n"
    )
    calls = read_calls(path)
    assert [(call.title, call.group, call.target) for call in calls] == [
        ("A title", "a group", 3),
        ("clip i32{1,2,3} min=2", "a group", 2),
        ("clip f32[4] max=inf", "", 1),
    ]
    (x,), (listed,) = calls[0].draw_inputs(), calls[1].draw_inputs()
    assert x.strides == (4, 8) and np.all((x >= -2) & (x <= -1))
    assert listed.tolist() == [1, 2, 3]
    assert calls[2].attrs == {"max": np.inf}


@pytest.mark.parametrize("line", ["add f32[2] f32[3]", "abs f32[2] -o x", "clip f32[2] - f32[]"])
def test_a_bad_row_is_named(tmp_path, line):
    (tmp_path / "rows.txt").write_text(f"abs f32[2]\n{line}\n")
    with pytest.raises(SystemExit, match=r"rows\.txt:2: "):
        read_calls(tmp_path / "rows.txt")


def test_a_turn_waits_for_a_device_after_each_batch(monkeypatch):
    """The device takes a second for each call, and runs only while the host waits."""
    clock, queue, batches = [0.0], [], []

    def wait():
        clock[0] += len(queue)
        batches.append(len(queue))
        queue.clear()

    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    assert time_turn(lambda: queue.append(None), 20, wait, batch_seconds=4) == 1
    assert batches == [0, 1, 5, 5, 5, 5]


def test_contestants_take_turns_until_they_are_settled():
    order = []

    def turn(name, *times):
        return lambda: order.append(name) or times[order.count(name) - 1]

    turns = {"a": turn("a", 1, 9, 2), "b": turn("b", 3, 4, 5), "slow": turn("slow", 99)}
    medians = take_turns(turns, 3, is_settled=lambda name, first_round: first_round[name] > 50)
    assert medians == {"a": 2, "b": 4, "slow": 99}
    assert order == ["a", "b", "slow", "a", "b", "a", "b"]
