"""SIMD vectors for numba kernels.

numba cannot keep a small array in registers, which makes the sparse × block product several times
slower. These intrinsics emit LLVM vector instructions, which LLVM lowers for the host processor.
``lanes`` is any tuple with the vector's length: a tuple's length is part of its type, so it is a
compile-time constant. Offsets count elements of a C-contiguous array.
"""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, register_model

# numba drops an intrinsic's first parameter, the typing context, which mypy cannot infer.
intrinsic: Any = extending.intrinsic
_FMA_FLAGS = ("contract",)


class Vector(types.Type):
    def __init__(self, dtype: types.Float, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(name=f"Vector({dtype}, {count})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.count))


def _get_address(context: Any, builder: Any, signature: Any, values: Any, pointee: Any) -> Any:
    """Return a pointer to ``array[offset]``, for a call with arguments (array, offset, ...)."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    offset = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(data, [offset]), pointee.as_pointer())


@intrinsic
def create_zeros(_: Any, like: Any, lanes: Any) -> Any:
    """Return a vector of zeros with the element type of the array ``like``."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return ir.Constant(context.get_value_type(signature.return_type), None)

    return Vector(like.dtype, len(lanes))(like, lanes), emit_code


@intrinsic
def load(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_get_address(context, builder, signature, values, vector), align=4)

    return Vector(array.dtype, len(lanes))(array, offset, lanes), emit_code


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _get_address(context, builder, signature, values, values[2].type)
        builder.store(values[2], address, align=4)

    return (types.void(array, offset, vector), emit_code) if array.dtype == vector.dtype else None


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """Return ``total + factor * vector`` in the precision of ``total``, the higher of the two."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result, scalar, addend = values
        if addend.type != result.type:
            addend = builder.fpext(addend, result.type)
        scalar = context.cast(builder, scalar, factor, total.dtype)
        first = builder.insert_element(ir.Constant(result.type, None), scalar, ir.IntType(32)(0))
        broadcast_mask = ir.Constant(ir.VectorType(ir.IntType(32), total.count), None)
        product = builder.fmul(
            builder.shuffle_vector(first, first, broadcast_mask), addend, "", _FMA_FLAGS
        )
        return builder.fadd(result, product, "", _FMA_FLAGS)

    return total(total, factor, vector), emit_code


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Prefetch ``array[offset]`` into the cache."""

    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _get_address(context, builder, signature, values, ir.IntType(8))
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, int32(0), int32(3), int32(1)])  # read, L1, data cache

    return types.void(array, offset), emit_code
