"""Segments as WhyLabs tags, which cannot be null or blank, nor hold `=` or `&`.

Such text gets a spelling in brackets, and so does text that looks like one. All other text
stays as it is, so that our segments and those of whylogs meet under the same names.
"""

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from stream.profile.keys import Segment

_NULL = "[null]"
_EMPTY = "[empty]"
_QUOTED = re.compile(r"\[text:(.*)\]", re.DOTALL)
_UNFIT = re.compile(r"[=&]|\A[\s\x00-\x20]+\Z")


def segment_tags(segment: Segment) -> dict[str, str]:
    return {_spell(field): _spell(value) for field, value in segment}


def segment_from_tags(tags: Mapping[str, str]) -> Segment:
    fields = {_unspell(key) or "": _unspell(value) for key, value in tags.items()}
    return tuple(sorted(fields.items()))


def _spell(text: str | None) -> str:
    if text is None:
        return _NULL
    if not text:
        return _EMPTY
    if _UNFIT.search(text) or _unspell(text) != text:
        return f"[text:{quote(text, safe='')}]"
    return text


def _unspell(tag: str) -> str | None:
    if tag == _NULL:
        return None
    if tag == _EMPTY:
        return ""
    quoted = _QUOTED.fullmatch(tag)
    return unquote(quoted[1]) if quoted else tag
