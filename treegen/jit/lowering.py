"""Teach Numba `jit.prefetch`, and to read a named tuple that `jit.record` has marked."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from treegen.jit import prefetch


class Record(types.Opaque):  # type: ignore[misc]
    """A pointer to a struct of numbers and bare pointers."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields = {
            field: types.CPointer(kind.dtype) if isinstance(kind, types.Array) else kind
            for field, kind in fields.items()
        }
        self.given = list(fields.values())
        super().__init__(f"{name}{self.fields}")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return "Record", ()  # in place of a symbol that lists every field

    def pointer_to(self, context: Any, builder: Any, items: list[Any]) -> Any:
        """Lay the items, of the types in `given`, out on the stack."""
        values = [
            context.make_array(kind)(context, builder, item).data
            if isinstance(kind, types.Array)
            else item
            for kind, item in zip(self.given, items, strict=True)
        ]
        struct = cgutils.make_anonymous_struct(builder, values)
        return builder.bitcast(cgutils.alloca_once_value(builder, struct), cgutils.voidptr_t)


register_model(Record)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Record

    def generic_resolve(self, record: Record, name: str) -> Any:
        return record.fields.get(name)


def _read_field(context: Any, builder: Any, record: Record, pointer: Any, name: str) -> Any:
    layout = ir.LiteralStructType(map(context.get_value_type, record.fields.values()))
    struct = builder.bitcast(pointer, layout.as_pointer())
    value = builder.load(cgutils.gep_inbounds(builder, struct, 0, list(record.fields).index(name)))
    # No kernel assigns to a field, so a loop need not read it again after each store.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


lower_getattr_generic(Record)(_read_field)


def _prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    (kind, _), (array, index) = signature.args, arguments
    if isinstance(kind, types.Array):
        whole, indexes = (
            context.make_array(kind)(context, builder, array),
            cgutils.unpack_tuple(builder, index),
        )
        address = cgutils.get_item_pointer(context, builder, kind, whole, indexes)
    else:
        address = builder.gep(array, [index])
    number = cgutils.int32_t
    declared = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, number, number, number])
    function = cgutils.get_or_insert_function(builder.module, declared, "llvm.prefetch.p0")
    for_reading, into_every_cache, as_data = number(0), number(3), number(1)
    builder.call(
        function,
        [builder.bitcast(address, cgutils.voidptr_t), for_reading, into_every_cache, as_data],
    )
    return context.get_dummy_value()


type_callable(prefetch)(lambda context: lambda array, index: types.none)
lower_builtin(prefetch, types.Any, types.Any)(_prefetch)
