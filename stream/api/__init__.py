"""Profile data in Python, merge the profiles, and write or upload them. See docs/python.md.

Each name is imported when it is first used, so importing this package costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stream.errors import Refused, Unavailable

if TYPE_CHECKING:
    from stream.api.profiles import Profiles, merge, read
    from stream.api.profiling import profile
    from stream.api.settings import load_settings
    from stream.api.uploading import Transaction, transaction, upload, upload_reference
else:
    _HOMES = {
        "Profiles": "profiles",
        "merge": "profiles",
        "read": "profiles",
        "profile": "profiling",
        "load_settings": "settings",
        "Transaction": "uploading",
        "transaction": "uploading",
        "upload": "uploading",
        "upload_reference": "uploading",
    }

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "Profiles",
    "Refused",
    "Transaction",
    "Unavailable",
    "load_settings",
    "merge",
    "profile",
    "read",
    "transaction",
    "upload",
    "upload_reference",
]
