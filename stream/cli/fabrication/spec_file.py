"""A spec as YAML. The top of the file is the user's, and an update leaves it byte for byte."""

import hashlib
import json
from pathlib import Path
from typing import Any

from stream.cli.fabrication.sources import is_spec_file, read_spec
from stream.cli.yaml_text import to_yaml
from stream.errors import Refused
from stream.testdata.fabricate.compare import changes
from stream.testdata.fabricate.spec import VERSION, Spec

_DIVIDER = b"# Measured from profiles. Each update replaces everything from this line on."
_TOP = b"""\
version: %d

# Your changes go here, with the same keys as below. Updates keep them. For example:
#   fields:
#     price: {null_rate: 0.2, numbers: [[1, 100, 9], [5000, 5000, 1]]}
#   segments:
#     region=eu: {records: 500, fields: {currency: {values: {EUR: 1}}}}
overrides:
  fields: {}
  segments: {}

"""


def write_spec(new: Spec, path: Path) -> list[str]:
    """Creates or updates the file, and returns lines that say what changed."""
    if not is_spec_file(path):
        raise Refused(f"{path}: expected a name that ends in .yaml")
    try:
        if not path.exists():
            _replace(path, _TOP % VERSION, new)
            return [f"Wrote {path}."]
        old = read_spec(path)
        top, divider, measured = path.read_bytes().partition(_DIVIDER)
        if not divider or b"\noverrides:" in measured or old.checksum != _checksum(old):
            raise Refused(
                f"the measured part of {path} was edited, and an update would lose that: move the "
                "edits under `overrides` at the top and undo them below, or write another file"
            )
        _replace(path, top, new)
    except OSError as error:
        raise Refused(f"cannot write {path}: {error.strerror}") from None
    lines = changes(old.segments, new.segments) or ["Nothing moved by a point or more."]
    return [*lines, *_override_notes(old, new), f"Updated {path}."]


def _override_notes(old: Spec, new: Spec) -> list[str]:
    measured = {path for segment in new.segments.values() for path in segment.fields}
    kept = {f"`{path}`": path in measured for path in old.overrides.fields}
    kept |= {f"segment {name}": name in new.segments for name in old.overrides.segments}
    return [
        f"Kept your override of {what}{'' if found else ', which the profiles do not have'}."
        for what, found in kept.items()
    ]


def _measured(spec: Spec) -> dict[str, Any]:
    return spec.model_dump(mode="json", include={"segments"}, exclude_unset=True)


def _checksum(spec: Spec) -> str:
    return hashlib.sha256(json.dumps(_measured(spec), sort_keys=True).encode()).hexdigest()[:16]


def _replace(path: Path, top: bytes, spec: Spec) -> None:
    measured = to_yaml({"checksum": _checksum(spec), **_measured(spec)})
    # A write that fails halfway must not take the overrides with it.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_bytes(top + _DIVIDER + b"\n" + measured.encode())
    draft.replace(path)
