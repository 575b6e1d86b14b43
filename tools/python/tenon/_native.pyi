from collections.abc import Callable
from typing import Any

class Operator:
    def __call__(self, *inputs: Any, **named: Any) -> Any: ...
    def _speed_up(
        self,
        context: int,
        name: str,
        parameters: tuple[tuple[str, int, str | None, int, int, int, bool], ...],
        input_count: int,
        host_inputs: int,
        allocate: Callable[[tuple[int, ...], Any], Any],
        dtypes: dict[int, Any],
        /,
    ) -> None: ...

class BoundPlan:
    def __init__(self, plan: int, inputs: tuple[Any, ...], outputs: tuple[Any, ...], /) -> None: ...
    def __call__(self) -> bool: ...

def configure(
    library: int,
    kinds: dict[type, int],
    dtype_codes: dict[Any, int],
    check: Callable[[int], None],
    after_write: Callable[[Any], None] | None,
    /,
) -> None: ...
def export(owner: object, address: int, is_versioned: bool, /) -> Any: ...
def bf16_bits(number: float, /) -> int: ...
