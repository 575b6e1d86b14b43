"""Listings: the instructions from which tools/torch/listing.c traces a graph. Lowerings write them through Value."""

import enum
import struct
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from ... import _library as c
from ... import _pytorch
from ..._schema import Schema, schemas
from .sizes import Shape, Size, shape_of

CODES = {dtype: code for code, dtype in _pytorch.dtypes().items() if not dtype.is_complex}
ABSENT = -1


class Unsupported(Exception):
    """The message says why a node is left to PyTorch."""


class Kind(enum.IntEnum):
    """listing.h has the same numbers, and says what each instruction's sizes are."""

    INPUT, WEIGHT, SCALAR, VECTOR, RANGE, CALL, OUTPUT, CONCAT, RESHAPE, EXPAND, PERMUTE, SLICE = range(12)


@dataclass(frozen=True)
class Instruction:
    kind: Kind
    dtype: torch.dtype
    operands: tuple[int, ...] = ()
    sizes: Shape = ()
    op: str | None = None
    attrs: tuple[tuple[str, int, Any], ...] = ()
    source: Any = None  # The FX node of an input or a weight.


def _bits_of(number: float) -> int:
    return int(struct.unpack("q", struct.pack("d", number))[0])


def _attribute(schema: Schema, name: str, value: Any) -> tuple[str, int, Any]:
    kind = schema.attrs[name].type
    if kind == c.NUMBER:
        kind = c.F64 if isinstance(value, float) else c.I64
    items = shape_of(value) if kind == c.LIST else (value,)
    if not all(isinstance(item, int | float | str | torch.dtype) for item in items):
        raise Unsupported(f"its {name} may change from call to call")

    if kind == c.DTYPE:
        return name, kind, CODES[value]
    if kind == c.F64:
        return name, kind, _bits_of(value)
    return name, kind, items if kind == c.LIST else value


@dataclass(frozen=True, eq=False)
class Value:
    """An instruction's result. Its shape is known for an FX node's value and for views, and is otherwise None."""

    listing: "Listing" = field(repr=False)
    index: int
    dtype: torch.dtype
    known_shape: Shape | None = None

    @property
    def shape(self) -> Shape:
        assert self.known_shape is not None
        return self.known_shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def instruction(self) -> Instruction:
        return self.listing.instructions[self.index]

    def with_shape(self, shape: Iterable[Size]) -> "Value":
        return replace(self, known_shape=shape_of(shape))

    # ---- Calls. A number takes this value's dtype. ----

    def call(self, op: str, *others: Any, dtype: torch.dtype | None = None, **attrs: Any) -> "Value":
        operands = [other if other is None else self.listing.as_value(other, self.dtype) for other in others]
        return self.listing.call(schemas()[op], [self, *operands], [dtype or self.dtype], attrs)[0]

    def test(self, op: str, *others: Any) -> "Value":
        return self.call(op, *others, dtype=torch.bool)

    def choose(self, if_true: Any, if_false: Any, dtype: torch.dtype) -> "Value":
        choices = [self.listing.as_value(choice, dtype) for choice in (if_true, if_false)]
        return self.listing.call(schemas()["where"], [self, *choices], [dtype], {})[0]

    def to(self, dtype: torch.dtype) -> "Value":
        if dtype == self.dtype:
            return self
        return replace(self.call("cast", dtype=dtype, to=dtype), known_shape=self.known_shape)

    def __add__(self, other: Any) -> "Value":
        return self.call("add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.call("sub", other)

    def __rsub__(self, number: float) -> "Value":
        return self.listing.scalar(number, self.dtype) - self

    def __mul__(self, other: Any) -> "Value":
        return self.call("mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.call("div", other)

    def __rtruediv__(self, number: float) -> "Value":
        return self.listing.scalar(number, self.dtype) / self

    # ---- Views ----

    def _view(self, kind: Kind, sizes: Iterable[Size], shape: Iterable[Size]) -> "Value":
        return self.listing.add(Instruction(kind, self.dtype, (self.index,), shape_of(sizes))).with_shape(
            shape
        )

    def reshape(self, *shape: Size) -> "Value":
        return self if shape == self.known_shape else self._view(Kind.RESHAPE, shape, shape)

    def expand(self, *shape: Size) -> "Value":
        return self if shape == self.known_shape else self._view(Kind.EXPAND, shape, shape)

    def permute(self, *order: int) -> "Value":
        return self._view(Kind.PERMUTE, order, [self.shape[axis] for axis in order])

    def slice(self, shape: Sequence[Size], starts: Sequence[Size], steps: Sequence[int]) -> "Value":
        return self._view(Kind.SLICE, [*shape, *starts, *steps], shape)

    def narrow(self, axis: int, start: Size, length: Size, step: int = 1) -> "Value":
        shape, starts, steps = list(self.shape), [0] * self.rank, [1] * self.rank
        shape[axis], starts[axis], steps[axis] = length, start, step
        return self.slice(shape, starts, steps)


class Listing:
    """An instruction that comes twice is listed once."""

    def __init__(self, has_kernel: Callable[[str, torch.dtype], bool]) -> None:
        self.has_kernel = has_kernel
        self.instructions: list[Instruction] = []
        self.origins: list[int] = []
        self.origin = 0  # The address of the record of the node that is being lowered.
        self._indices: dict[Instruction, int] = {}

    def add(self, instruction: Instruction) -> Value:
        if instruction.dtype not in CODES:
            raise Unsupported(f"{instruction.dtype} stays with PyTorch")
        index = self._indices.setdefault(instruction, len(self.instructions))
        if index == len(self.instructions):
            self.instructions.append(instruction)
            self.origins.append(self.origin)
        return Value(self, index, instruction.dtype)

    def take(self, kind: Kind, source: Any, dtype: torch.dtype, shape: Shape) -> Value:
        return self.add(Instruction(kind, dtype, sizes=shape, source=source)).with_shape(shape)

    def scalar(self, number: Any, dtype: torch.dtype) -> Value:
        """The number may be a size."""
        if isinstance(number, complex):
            raise Unsupported("a complex number stays with PyTorch")
        if not isinstance(number, int | float):
            if dtype in (torch.int8, torch.uint8, torch.int16, torch.uint16):
                raise Unsupported(f"a number that changes may not fit {dtype}")
            return self.add(Instruction(Kind.SCALAR, torch.int64, sizes=(number,))).with_shape(()).to(dtype)

        if dtype.is_floating_point:
            word = _bits_of(number)
        elif dtype == torch.bool:
            word = int(bool(number))
        elif torch.iinfo(dtype).min <= number <= torch.iinfo(dtype).max:
            word = int(number)
        else:
            raise Unsupported(f"{number} does not fit {dtype}")
        return self.add(Instruction(Kind.SCALAR, dtype, sizes=(word,))).with_shape(())

    def as_value(self, given: Any, dtype: torch.dtype) -> Value:
        return given if isinstance(given, Value) else self.scalar(given, dtype)

    def vector(self, sizes: Sequence[Size]) -> Value:
        return self.add(Instruction(Kind.VECTOR, torch.int64, sizes=shape_of(sizes))).with_shape([len(sizes)])

    def range(self, count: Size, start: Size = 0, step: Size = 1) -> Value:
        return self.add(
            Instruction(Kind.RANGE, torch.int64, sizes=shape_of([count, start, step]))
        ).with_shape([count])

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return self.add(
            Instruction(Kind.CONCAT, parts[0].dtype, tuple(part.index for part in parts), (axis,))
        )

    def call(
        self,
        schema: Schema,
        operands: Sequence[Value | None],
        dtypes: Sequence[torch.dtype],
        attrs: dict[str, Any],
    ) -> list[Value]:
        """With a result for each of `dtypes`. An attribute that is None is not given."""
        indices = [operand.index if operand else ABSENT for operand in operands]
        while indices[-1] == ABSENT:
            indices.pop()
        written = tuple(_attribute(schema, name, value) for name, value in attrs.items() if value is not None)
        first = self.add(
            Instruction(Kind.CALL, dtypes[0], tuple(indices), (len(dtypes),), schema.name, written)
        )
        return [
            first,
            *(
                self.add(Instruction(Kind.OUTPUT, dtypes[i], (first.index,), (i,)))
                for i in range(1, len(dtypes))
            ),
        ]


class Finished:
    """The instructions that some outputs need."""

    def __init__(self, listing: Listing, outputs: Sequence[Value]) -> None:
        needed = {output.index for output in outputs}
        for index in reversed(range(len(listing.instructions))):
            if index in needed:
                needed.update(listing.instructions[index].operands)
        self._listing, self._outputs, self._kept = listing, outputs, sorted(needed - {ABSENT})

        kept = [listing.instructions[index] for index in self._kept]
        self.inputs = [each.source for each in kept if each.kind == Kind.INPUT]
        self.sizes = list(
            dict.fromkeys(size for each in kept for size in each.sizes if not isinstance(size, int))
        )

    def written(self, address_of_weight: Callable[[Any], int]) -> tuple[Any, ...]:
        """As read_listing takes it."""
        position = {index: place for place, index in enumerate(self._kept)} | {ABSENT: ABSENT}
        given = {size: (place,) for place, size in enumerate(self.sizes)}
        instructions = []
        for index in self._kept:
            each = self._listing.instructions[index]
            operands = tuple(position[operand] for operand in each.operands)
            sizes = tuple(size if isinstance(size, int) else given[size] for size in each.sizes)
            weight = address_of_weight(each.source) if each.kind == Kind.WEIGHT else 0
            origin = self._listing.origins[index]
            instructions.append(
                (each.kind, origin, CODES[each.dtype], operands, sizes, each.op, each.attrs, weight)
            )
        return tuple(instructions), tuple(position[output.index] for output in self._outputs), len(self.sizes)
