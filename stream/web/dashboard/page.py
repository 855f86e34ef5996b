"""The one HTML page, and the policy that confines it."""

from pathlib import Path
from string import Template

FILES = {
    path.name: path
    for folder in ("static", "vendor")
    for path in sorted(Path(__file__).with_name(folder).iterdir())
}
STYLES = ("uPlot.min.css", "frame.css", "parts.css")
CHART_LIBRARY = "uPlot.iife.min.js"

_LOCKED_DOWN = (
    "default-src 'none'; base-uri 'none'; form-action 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
"""With trusted types and no policy, the browser refuses to turn any string into markup."""


def policy(*allowances: str) -> str:
    return "; ".join([_LOCKED_DOWN, *allowances])


def page(head: list[str]) -> str:
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.substitute(head="\n".join(head))
