"""YAML that reads back as exactly what was written."""

import io
import sys
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode
from ruamel.yaml.representer import SafeRepresenter

_MOST_KEYS_ON_A_LINE = 6


class _Representer(SafeRepresenter):
    def represent_str(self, data: str) -> object:
        # Only double quotes keep every kind of line break as it is.
        style = None if data.isprintable() else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)

    def represent_dict(self, data: dict[str, Any]) -> MappingNode:
        flow_style = None if len(data) <= _MOST_KEYS_ON_A_LINE else False
        return self.represent_mapping("tag:yaml.org,2002:map", data, flow_style)


_Representer.add_representer(str, _Representer.represent_str)
_Representer.add_representer(dict, _Representer.represent_dict)


def to_yaml(settings: object) -> str:
    """Keys stay in their order."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer = _Representer
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = sys.maxsize  # folding a long string can change its spaces
    yaml.dump(settings, text)
    return text.getvalue()
