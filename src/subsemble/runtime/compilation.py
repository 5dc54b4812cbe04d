"""Decorators that compile and cache the Numba kernels, and two LLVM intrinsics."""

from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any

from llvmlite import ir
from numba import njit, types, void
from numba.core import cgutils, compiler
from numba.core.codegen import JITCodeLibrary
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, type_callable


def compile_kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a serial function that releases the GIL, and cache it on disk if possible."""
    if function is None:
        return lambda function: compile_kernel(function, **options)
    options = {"nogil": True, "no_cfunc_wrapper": True, "error_model": "numpy", **options}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # no cache directory is writable, so each process compiles its own
        return njit(**options)(function)


# For kernels that allocate no arrays: reference counting can double the cost of a short loop.
compile_loop = partial(compile_kernel, _nrt=False)


class _LinkOnlyLibrary(JITCodeLibrary):
    """A code library that is only linked into others, so it skips optimisation and code generation.

    Both methods are private in Numba. `tests/runtime/test_compilation.py` fails if they change.
    """

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def compile_inline(function: Callable[..., Any] | None = None, *, fastmath: bool = False) -> Any:
    """Compile a helper for inlining. Only compiled code can call it, and it cannot allocate.

    Numba would optimise and generate machine code for each helper, and again in every caller up to
    the kernel. Doing so only in the kernel halves the compile time.
    """
    if function is None:
        return partial(compile_inline, fastmath=fastmath)

    @cache
    def compile_for(arguments: tuple) -> Any:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.forceinline, flags.nrt = True, False
        flags.error_model, flags.fastmath = "numpy", fastmath
        typing, target = cpu_target.typing_context, cpu_target.target_context
        library = _LinkOnlyLibrary(target.codegen(), function.__name__)
        return compiler.compile_extra(typing, target, function, arguments, None, flags, {}, library)

    @type_callable(function)
    def infer_call_type(context: Any) -> Any:
        return wraps(function)(lambda *arguments: compile_for(arguments).signature)

    @lower_builtin(function, types.VarArg(types.Any))
    def emit_call(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        callee = compile_for(signature.args)
        context.add_linking_libs([callee.library])
        return context.call_internal(builder, callee.fndesc, signature, values)

    return function


@intrinsic
def keep_rolled(typing: Any = None) -> Any:
    """Prevent unrolling of a usually short loop, whose remainder would cost an extra branch."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        empty_asm = builder.asm(ir.FunctionType(ir.VoidType(), []), "", "", [], side_effect=True)
        empty_asm.attributes.add("convergent")

    return void(), emit


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Prefetch an element of a contiguous array into the CPU cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # read, all cache levels, data cache
        function_type = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return void(array, types.intp), emit
