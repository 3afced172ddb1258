"""Translation of a kernel's expressions to CUDA C++, with the semantics that numba gives them."""

import ast
import math
from collections.abc import Callable, Mapping
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from faircut.backends.cuda.values import (
    BOOL,
    DOUBLE,
    ELEMENT_TYPES,
    FALSE,
    FLOAT,
    INT,
    TRUE,
    UINT,
    Array,
    Record,
    Scalar,
    create_literal,
    promote_types,
    widen_element,
)

PRELUDE = """\
__device__ inline double get_infinity() { return __longlong_as_double(0x7FF0000000000000LL); }
__device__ inline long long wrap_index(long long i, long long size) { return i < 0 ? i + size : i; }
template <class T> __device__ T select_min(T a, T b) { return b < a ? b : a; }
template <class T> __device__ T select_max(T a, T b) { return b > a ? b : a; }
template <class T> __device__ T compute_abs(T a) { return a < 0 ? -a : a; }
template <class T> __device__ T floor_divide(T a, T b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}
template <class T> __device__ T floor_modulo(T a, T b) { return a - floor_divide(a, b) * b; }
"""

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.LShift: "<<", ast.RShift: ">>"}
_BITWISE = {ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^"}
_ROUNDING = {ast.FloorDiv: "floor_divide", ast.Mod: "floor_modulo"}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_CASTS = ELEMENT_TYPES | {bool: BOOL, int: INT, float: DOUBLE}
_MATH_FUNCTIONS = {
    getattr(module, name): name for module in (math, np) for name in ("sqrt", "exp", "log")
}


class ExpressionTranslator:
    """Evaluates an expression to a typed value, or to a Python object such as a module.

    Parameters
    ----------
    namespace : mapping
        The values of local variables, followed by the kernel's globals.
    call_kernel : callable
        Takes a kernel and a Record of its arguments, and returns the call as a Scalar.
    """

    def __init__(
        self, namespace: Mapping[str, Any], call_kernel: Callable[[Any, Record], Scalar]
    ) -> None:
        self._namespace, self._call_kernel = namespace, call_kernel

    def evaluate(self, node: ast.expr) -> Any:
        result = self._evaluate_node(node)
        return create_literal(result) if np.isscalar(result) else result

    def locate_element(self, node: ast.Subscript) -> tuple[str, str]:
        """Return the C++ lvalue of an array element, and its type."""
        array, index = self.evaluate(node.value), self.evaluate(node.slice)
        offset = "0"
        for each, size in zip(getattr(index, "fields", [index]), array.shape, strict=True):
            wrapped = each.code if each.type == UINT else f"wrap_index({each.code}, {size.code})"
            offset = wrapped if offset == "0" else f"({offset}) * {size.code} + {wrapped}"
        return f"{array.pointer}[{offset}]", array.element_type

    def _evaluate_node(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._namespace[name]
            case ast.Tuple(elements):
                return Record(tuple(map(self.evaluate, elements)))
            case ast.Attribute(owner, name):
                return _get_attribute(self.evaluate(owner), name)
            case ast.Subscript(owner, index):
                if isinstance(record := self.evaluate(owner), Record):
                    return record.fields[ast.literal_eval(index)]
                return widen_element(*self.locate_element(node))
            case ast.UnaryOp(ast.Not(), operand):
                value = self.evaluate(operand)
                return {TRUE: FALSE, FALSE: TRUE}.get(value, Scalar(f"(!{value.code})", BOOL))
            case ast.UnaryOp(ast.USub(), operand):
                value = self.evaluate(operand)
                return Scalar(f"(-{value.code})", INT if value.type == BOOL else value.type)
            case ast.BinOp(left, operator, right):
                return _apply_operator(type(operator), self.evaluate(left), self.evaluate(right))
            case ast.BoolOp(operator, [first, *rest]):
                return self._evaluate_logical(operator, first, rest)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as operator], [ast.Constant(None)]):
                return (self.evaluate(left) is None) == isinstance(operator, ast.Is)
            case ast.Compare(left, operators, others):
                pairs = zip(operators, pairwise(map(self.evaluate, [left, *others])), strict=True)
                terms = (_compare(type(operator), *pair) for operator, pair in pairs)
                return Scalar(f"({' && '.join(terms)})", BOOL)
            case ast.IfExp(test, body, alternative):
                if (condition := self.evaluate(test)) in (TRUE, FALSE):
                    return self.evaluate(body if condition == TRUE else alternative)
                return _select_value(condition, self.evaluate(body), self.evaluate(alternative))
            case ast.Call(function, arguments, []):
                return self._evaluate_call(self.evaluate(function), *map(self.evaluate, arguments))
        raise TypeError(f"A portable kernel cannot contain the expression {ast.unparse(node)}.")

    def _evaluate_logical(self, operator: ast.boolop, first: ast.expr, rest: list[ast.expr]) -> Any:
        left, is_and = self.evaluate(first), isinstance(operator, ast.And)
        if not rest or left == (FALSE if is_and else TRUE):
            return left
        right = self._evaluate_logical(operator, rest[0], rest[1:])
        if left in (TRUE, FALSE):
            return right
        if left.type == right.type == BOOL:
            return Scalar(f"({left.code} {'&&' if is_and else '||'} {right.code})", BOOL)
        return _select_value(left, *((right, left) if is_and else (left, right)))

    def _evaluate_call(self, function: Any, *arguments: Any) -> Scalar:
        if hasattr(function, "py_func"):
            return self._call_kernel(function, Record(arguments))
        first = arguments[0]
        if function is len:
            return first.shape[0] if isinstance(first, Array) else create_literal(len(first.fields))
        if function is abs:
            return Scalar(f"compute_abs({first.code})", first.type)
        if function in (min, max):
            common = promote_types(*(argument.type for argument in arguments))
            codes = [argument.convert(common) for argument in arguments]
            return Scalar(reduce(f"select_{function.__name__}({{}}, {{}})".format, codes), common)
        if function in _CASTS:
            return widen_element(f"(({_CASTS[function]}){first.code})", _CASTS[function])
        if function in _MATH_FUNCTIONS:
            result_type = FLOAT if first.type == FLOAT else DOUBLE
            code = f"(({result_type}){_MATH_FUNCTIONS[function]}({first.convert(DOUBLE)}))"
            return Scalar(code, result_type)
        raise TypeError(f"A portable kernel cannot call {function!r}.")


def _get_attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, Record):
        return owner.fields[owner.names.index(name)]
    return Record(owner.shape) if name == "shape" else getattr(owner, name)


def _select_value(condition: Scalar, if_true: Scalar, if_false: Scalar) -> Scalar:
    common = promote_types(if_true.type, if_false.type)
    code = f"({condition.code} ? {if_true.convert(common)} : {if_false.convert(common)})"
    return Scalar(code, common)


def _compare(operator: type[ast.cmpop], left: Scalar, right: Scalar) -> str:
    common = promote_types(left.type, right.type)
    return f"{left.convert(common)} {_COMPARISONS[operator]} {right.convert(common)}"


def _apply_operator(operator: type, left: Scalar, right: Scalar) -> Scalar:
    common = promote_types(left.type, right.type)
    if operator in _BITWISE:
        return Scalar(f"(({common})({left.code} {_BITWISE[operator]} {right.code}))", common)
    is_integer = common not in (FLOAT, DOUBLE)
    if is_integer:
        common = DOUBLE if operator is ast.Div else promote_types(common, INT)
    first, second = left.convert(common), right.convert(common)
    if operator is ast.Mult and common == INT:  # signed overflow, as in a hash, is undefined in C++
        code = f"({INT})({left.convert(UINT)} * {right.convert(UINT)})"
    elif operator in _ARITHMETIC or operator is ast.Div:
        code = f"{first} {_ARITHMETIC.get(operator, '/')} {second}"
    elif operator in _ROUNDING and is_integer:
        code = f"{_ROUNDING[operator]}({first}, {second})"
    elif operator is ast.Pow and not is_integer:
        code = f"({common})pow({left.convert(DOUBLE)}, {right.convert(DOUBLE)})"
    else:
        raise TypeError(f"A portable kernel cannot apply {operator.__name__} to {common}.")
    return Scalar(f"({code})", common)
