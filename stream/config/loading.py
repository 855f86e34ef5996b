"""From a YAML file to a `Config`, or to a message that names each mistake."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from stream.config.root import Config
from stream.errors import Refused

_Model = TypeVar("_Model", bound=BaseModel)
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
_PLAIN_WORDS = {
    "extra_forbidden": "unknown key",
    "missing": "this key is required",
    "tuple_type": "expected a list, such as [a, b]",
    "model_type": "expected keys with values, or {} for none",
}


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    return validate(Config, _expand(read_yaml(path) or {}, os.environ, ""), str(path))


def read_yaml(path: Path) -> Any:
    try:
        return YAML(typ="safe").load(path.read_bytes())
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None
    except MarkedYAMLError as error:
        # The library's full message quotes the line, which may hold a secret.
        problem = re.sub(r" with value .*", "", error.problem or "", flags=re.DOTALL)
        if "'\\t'" in problem:
            problem = "YAML is indented with spaces, and this line has a tab"
        raise Refused(f"{path}, line {error.problem_mark.line + 1}: {problem}") from None
    except (YAMLError, ValueError) as error:
        raise Refused(f"{path} is not YAML in UTF-8: {error}") from None


def validate(model: type[_Model], settings: object, source: str) -> _Model:
    try:
        return model.model_validate(settings)
    except ValidationError as error:
        lines = [f"{source} is not valid:"]
        for mistake in error.errors():
            key = ".".join(map(str, mistake["loc"])) or "top level"
            message = _PLAIN_WORDS.get(mistake["type"], mistake["msg"])
            lines.append(f"  {key}: {message.removeprefix('Value error, ')}")
        raise Refused("\n".join(lines)) from None


def _expand(node: Any, environment: Mapping[str, str], key: str) -> Any:
    """Fills in `${NAME}` and `${NAME:-default}` after parsing, so that values stay text."""

    def lookup(match: re.Match[str]) -> str:
        name, default = match.groups()
        value = environment.get(name, default)
        if value is None:
            raise Refused(f"{key[1:]}: the environment variable {name} is not set")
        return value

    if isinstance(node, dict):
        return {name: _expand(item, environment, f"{key}.{name}") for name, item in node.items()}
    if isinstance(node, list):
        return [_expand(item, environment, key) for item in node]
    return _VARIABLE.sub(lookup, node) if isinstance(node, str) else node
