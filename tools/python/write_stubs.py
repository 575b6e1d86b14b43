"""Usage: tenon ops --json | write_stubs.py PACKAGE
Writes the type stubs of the operators, so that an editor completes their arguments."""

import json
import keyword
import sys
from pathlib import Path
from typing import Any

Schema = dict[str, Any]

TYPES = {
    "i64": "SupportsIndex",
    "u64": "SupportsIndex",
    "f64": "SupportsFloat",
    "number": "SupportsFloat",
    "bool": "int",
    "string": "str",
    "dtype": "object",
    "list": "SupportsIndex | Sequence[SupportsIndex]",
}
HEAD = """# Written by write_stubs.py, from the operators' schemas.
# mypy: disable-error-code=override
from collections.abc import Sequence
from typing import Any, SupportsFloat, SupportsIndex
"""
BACKEND = "backend: str | Sequence[str] | None = None"


def function_name(schema: Schema) -> str:
    name: str = schema["name"]
    return f"{name}_" if keyword.iskeyword(name) else name


def default_of(inputs: list[Schema], index: int) -> str:
    """Python's syntax demands a default even of a required input, if an optional one comes before it."""
    if inputs[index]["optional"]:
        return " = None"
    return " = ..." if any(field["optional"] for field in inputs[:index]) else ""


def parameters(schema: Schema, further: list[str]) -> str:
    inputs = schema["inputs"]
    names = [field["name"] for field in inputs]
    positional = [f"{name}: Any{default_of(inputs, index)}" for index, name in enumerate(names)]
    attributes = [
        f"{field['name']}: {TYPES[field['type']]}{' | None = None' if field['optional'] else ''}"
        for field in schema["attributes"]
        if field["name"] not in names
    ]
    outputs = [f"{field['name']}: Any = False" for field in schema["outputs"][1:]]
    star = "*more: Any" if inputs[-1]["variadic"] else "*"
    return ", ".join([*positional, star, *attributes, *outputs, *further])


def docstring(schema: Schema, indent: str) -> str:
    fields = [f"{field['name']}: {field['summary']}" for field in schema["inputs"] + schema["attributes"]]
    return indent + repr("\n".join([f"{schema['summary']}.", "", *fields]))


def operator_class(schema: Schema) -> str:
    listed = parameters(schema, ["out: Any = None", BACKEND, "stream: int | None = None"])
    lines = [f"class _{schema['name']}(_Operator):", docstring(schema, "    ")]
    for method, result in ("__call__", "Any"), ("prepare", "_Prepared"), ("explain", "str"):
        lines += [
            f"    def {method}(self, {listed}) -> {result}:",
            docstring(schema, "        "),
        ]
    return "\n".join(lines)


def stub_for_numpy(schemas: list[Schema]) -> str:
    declarations = [f"{function_name(schema)}: _{schema['name']}" for schema in schemas]
    imports = "from ._operator import Operator as _Operator\nfrom ._prepared import Prepared as _Prepared"
    methods = "\n    ".join(["class _Methods:", *declarations])
    return (
        "\n\n".join([HEAD + imports, *map(operator_class, schemas), "\n".join(declarations), methods]) + "\n"
    )


def torch_function(schema: Schema) -> str:
    device = ["device: Any = None"] if all(field["host"] for field in schema["inputs"]) else []
    listed = parameters(schema, ["backend: str | None = None", *device])
    return f"def {function_name(schema)}({listed}) -> Any:\n{docstring(schema, '    ')}"


def main() -> None:
    package = Path(sys.argv[1])
    schemas = [schema for schema in json.load(sys.stdin) if "." not in schema["name"]]
    (package / "torch/_operators.pyi").write_text("\n\n".join([HEAD, *map(torch_function, schemas)]) + "\n")
    (package / "_operators.pyi").write_text(stub_for_numpy(schemas))


if __name__ == "__main__":
    main()
