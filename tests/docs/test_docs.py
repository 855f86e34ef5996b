"""The manual agrees with the product."""

import re
from pathlib import Path

import pytest

from stream.config.loading import load_config
from tests.docs import reference

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def test_the_config_reference_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run `make docs`"


@pytest.mark.parametrize("page", [ROOT / "README.md", reference.PAGE], ids=lambda page: page.name)
def test_the_example_config_loads(page, tmp_path, monkeypatch):
    monkeypatch.setenv("WHYLABS_API_KEY", "secret")
    example = tmp_path / "config.yaml"
    example.write_text(re.search(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)[1])
    assert load_config(example).datasets["orders"].segments == ("region",)


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}
