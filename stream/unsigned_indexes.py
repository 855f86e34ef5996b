"""A numba compiler in which a computed index never counts from the end.

Testing every index for a minus sign takes a third of the time of the JSON scan.
"""

from typing import Any

from numba.core import ir, types
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.typed_passes import NopythonRewrites


@register_pass(mutates_CFG=False, analysis_only=False)
class _RetypeIndexes(FunctionPass):  # type: ignore[misc]
    _name = "streamprofile_unsigned_indexes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for step, call in list(state.calltypes.items()):
            if isinstance(step, ir.SetItem) or getattr(step, "op", None) == "getitem":
                array, index, *value = call.args
                if isinstance(array, types.Array) and isinstance(index, types.Integer):
                    del state.calltypes[step]
                    state.calltypes[step] = call.replace(args=(array, types.uintp, *value))
        return True


class Compiler(CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_RetypeIndexes, NopythonRewrites)
        passes.finalize()
        return [passes]
