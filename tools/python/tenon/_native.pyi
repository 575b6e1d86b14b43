from collections.abc import Callable
from typing import Any

class Operator:
    def __call__(self, *inputs: Any, **named: Any) -> Any: ...
    def _call_at(
        self, make_site: Callable[..., Any], positional: tuple[Any, ...], named: dict[str, Any], /
    ) -> Any: ...
    def _set_up(
        self,
        context: int,
        name: str,
        parameters: tuple[tuple[Any, ...], ...],
        inputs: tuple[
            int, bool, int
        ],  # Their count, whether the last repeats, and bits for those on the host.
        outputs: tuple[int, int],  # Their count, and bits for those that are required.
        allocate: Callable[[tuple[int, ...], Any], Any],
        dtypes: dict[int, Any],
        usual_site: Callable[..., Any],
        /,
    ) -> None: ...

class BoundPlan:
    def __init__(self, plan: int, inputs: tuple[Any, ...], outputs: tuple[Any, ...], /) -> None: ...
    def __call__(self) -> bool: ...

def configure(
    library: int,
    kinds: dict[type, int],
    dtype_codes: dict[Any, int],
    helpers: object,
    asarray: Callable[[Any], Any],
    after_write: Callable[[Any], None] | None,
    /,
) -> None: ...
def export(owner: object, address: int, is_versioned: bool, /) -> Any: ...
def bf16_bits(number: float, /) -> int: ...
