"""Translation of portable kernels to CUDA C++, so that the CPU and the GPU share one source.

A portable kernel may use:

- scalars, elements of C-contiguous arrays, ``len`` and ``shape``, tuples and NamedTuples of these,
  ``is None`` on arguments, and numeric module constants (a variable that holds an array or a tuple
  must be a fixed alias of an argument);
- assignments, ``if``, ``while``, ``for`` over ``range``, ``break``, ``continue`` and ``return``;
- arithmetic, ``min``, ``max``, ``abs``, ``sqrt``, ``exp``, ``log``, and casts such as ``np.int32``;
- calls to kernels that return a scalar or nothing.

Anything else raises TypeError. Each function is specialized for its argument types, and a variable
has the common type of all values assigned to it.
"""

import ast
import builtins
import inspect
from collections import ChainMap
from dataclasses import replace
from functools import cache
from itertools import count
from textwrap import dedent, indent
from typing import Any

from faircut.backends.cuda.expressions import PRELUDE, ExpressionTranslator
from faircut.backends.cuda.values import (
    FALSE,
    INT,
    TRUE,
    Record,
    Scalar,
    create_literal,
    flatten_value,
    format_arguments,
    format_parameters,
    promote_types,
    rename_value,
)
from faircut.runtime.compilation import Kernel

# Consecutive threads take consecutive rows, which coalesces their memory accesses.
_ENTRY_POINT = """
extern "C" __global__ void {name}({parameters}, long long row_count, long long thread_count) {{
  long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (thread >= thread_count) return;
  for (long long row = thread; row < row_count; row += thread_count) {call};
}}
"""


@cache
def translate_kernel(kernel: Kernel, shared: Record, private: Record) -> str:
    """Return the source of a ``__global__`` function that has the name of ``kernel``.

    Its parameters are the flattened ``shared`` and ``private`` arguments, the row count and the
    thread count. Each private array has a leading axis with one element per thread.
    """
    shared, private = rename_value(shared, "shared"), rename_value(private, "local")
    slices = []
    for array in private.fields:
        offset = " * ".join(["thread", *(size.code for size in array.shape[1:])])
        slices.append(
            replace(array, pointer=f"({array.pointer} + {offset})", shape=array.shape[1:])
        )
    module = _Module()
    row_range = (Scalar("row", INT), Scalar("(row + 1)", INT))
    call = module.call_kernel(kernel, Record((*shared.fields, *slices, *row_range)))
    parameters = format_parameters(Record((shared, private)))
    entry_point = _ENTRY_POINT.format(name=kernel.__name__, parameters=parameters, call=call.code)
    return "\n".join([PRELUDE, *module.definitions, entry_point])


class _Module:
    """The device functions of one translation unit, with callees before their callers."""

    def __init__(self) -> None:
        self.definitions: list[str] = []
        self._specializations: dict[tuple[Any, Record], tuple[str, str]] = {}

    def call_kernel(self, kernel: Any, arguments: Record) -> Scalar:
        key = (kernel, rename_value(arguments, ""))
        if key not in self._specializations:
            function = _Function(kernel.py_func, arguments, self)
            body = function.translate_body()
            name = f"{kernel.__name__.lstrip('_')}_{len(self.definitions)}"
            signature = f"{function.return_type} {name}({format_parameters(function.parameters)})"
            self.definitions.append(f"__device__ inline {signature} {body}")
            self._specializations[key] = name, function.return_type
        name, return_type = self._specializations[key]
        return Scalar(f"{name}({format_arguments(arguments)})", return_type)


class _Function:
    def __init__(self, function: Any, arguments: Record, module: _Module) -> None:
        (definition,) = ast.parse(dedent(inspect.getsource(function))).body
        assert isinstance(definition, ast.FunctionDef)
        self._body = definition.body
        self._names = [argument.arg for argument in definition.args.args]
        self.parameters = rename_value(arguments, "argument")
        self.return_type = "void"
        self._variables: dict[str, Any] = {}
        namespace = ChainMap(self._variables, function.__globals__, vars(builtins))
        self._expressions = ExpressionTranslator(namespace, module.call_kernel)
        self._temporary_indices = count()

    def translate_body(self) -> str:
        """Translate repeatedly, until no assignment widens the type of a variable."""
        previous_variables = None
        while previous_variables != self._variables:
            previous_variables = dict(self._variables)
            lines = [
                line
                for name, value in zip(self._names, self.parameters.fields, strict=True)
                for line in self._assign_value(ast.Name(name), value)
            ]
            lines += self._translate_statements(self._body)
        scalars = [value for value in self._variables.values() if isinstance(value, Scalar)]
        return _format_block([*(f"{each.type} {each.code} = 0;" for each in scalars), *lines])

    def _translate_statements(self, statements: list[ast.stmt]) -> list[str]:
        lines: list[str] = []
        for statement in statements:
            lines += self._translate_statement(statement)
            if lines and lines[-1].startswith(("return", "break", "continue")):
                break  # the rest may access an argument that is None
        return lines

    def _translate_statement(self, statement: ast.stmt) -> list[str]:
        evaluate = self._expressions.evaluate
        match statement:
            case ast.Expr(ast.Constant()):
                return []
            case ast.Expr(call):
                return [f"{evaluate(call).code};"]
            case ast.Assign(targets, source):
                lines: list[str] = []
                value = self._store_temporaries(evaluate(source), lines)
                return lines + [
                    line for each in targets for line in self._assign_value(each, value)
                ]
            case ast.AnnAssign(target, _, ast.expr() as source):
                return self._assign_value(target, evaluate(source))
            case ast.AugAssign(target, operator, source):
                return self._assign_value(target, evaluate(ast.BinOp(target, operator, source)))
            case ast.If(test, body, alternative):
                if (condition := evaluate(test)) in (TRUE, FALSE):
                    return self._translate_statements(body if condition == TRUE else alternative)
                code = f"if ({condition.code}) {self._translate_block(body)}"
                return [
                    f"{code} else {self._translate_block(alternative)}" if alternative else code
                ]
            case ast.While(test, body, []):
                return [f"while ({evaluate(test).code}) {self._translate_block(body)}"]
            case ast.For(target, ast.Call(ast.Name("range"), bounds), body, []):
                return [self._translate_loop(target, [*map(evaluate, bounds)], body)]
            case ast.Break() | ast.Continue() | ast.Return(None):
                return [f"{ast.unparse(statement)};"]
            case ast.Return(ast.expr() as source) if isinstance(value := evaluate(source), Scalar):
                self.return_type = promote_types(*{self.return_type, value.type} - {"void"})
                return [f"return {value.code};"]
        raise TypeError(f"A portable kernel cannot contain the statement {ast.unparse(statement)}.")

    def _translate_block(self, statements: list[ast.stmt]) -> str:
        return _format_block(self._translate_statements(statements))

    def _translate_loop(self, target: ast.expr, bounds: list[Scalar], body: list[ast.stmt]) -> str:
        bounds = [create_literal(0), *bounds] if len(bounds) == 1 else bounds
        start, stop, step = (each.convert(INT) for each in [*bounds, create_literal(1)][:3])
        index, end = (f"temporary_{next(self._temporary_indices)}" for _ in range(2))
        lines = self._assign_value(target, Scalar(index, INT)) + self._translate_statements(body)
        condition = f"{step} > 0 ? {index} < {end} : {index} > {end}"
        header = f"{INT} {index} = {start}, {end} = {stop}; {condition}; {index} += {step}"
        return f"for ({header}) {_format_block(lines)}"

    def _store_temporaries(self, value: Any, lines: list[str]) -> Any:
        """Evaluate the scalars in ``value`` before any target of an assignment changes."""
        if isinstance(value, Record):
            fields = tuple(self._store_temporaries(field, lines) for field in value.fields)
            return replace(value, fields=fields)
        # The C++ parameters never change, since scalar arguments are copied to variables.
        if not isinstance(value, Scalar) or (value.type, value.code) in flatten_value(
            self.parameters
        ):
            return value
        name = f"temporary_{next(self._temporary_indices)}"
        lines.append(f"{value.type} {name} = {value.code};")
        return Scalar(name, value.type)

    def _assign_value(self, target: ast.expr, value: Any) -> list[str]:
        match target:
            case ast.Tuple(elements):
                pairs = zip(elements, value.fields, strict=True)
                return [line for pair in pairs for line in self._assign_value(*pair)]
            case ast.Subscript():
                element, element_type = self._expressions.locate_element(target)
                return [f"{element} = {value.convert(element_type)};"]
            case ast.Name(name) if isinstance(value, Scalar):
                common = promote_types(self._variables.get(name, value).type, value.type)
                self._variables[name] = Scalar(f"v_{name}", common)
                return [f"v_{name} = {value.convert(common)};"]
            case ast.Name(name) if self._variables.setdefault(name, value) == value:
                return []  # an alias of an array or a tuple, resolved during translation
        raise TypeError(f"A portable kernel cannot reassign {ast.unparse(target)}.")


def _format_block(lines: list[str]) -> str:
    return "{\n" + indent("\n".join(lines), "  ") + "\n}"
