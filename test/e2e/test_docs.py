# SPDX-License-Identifier: BSD-3-Clause
"""The manual keeps up with the product."""

import re

from harness import ROOT, SMALL, run, sets

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_options_page_is_current():
    page = (ROOT / "docs/options.md").read_text()
    assert page == run(ROOT / "scripts/options-page").stdout, (
        "scripts/options-page > docs/options.md"
    )


def test_every_result_is_described(serve):
    def names(tree):
        for name, value in tree.items():
            yield name
            if isinstance(value, dict) and name != "config":
                yield from names(value)

    page = set(re.findall(r"\w+", (ROOT / "docs/results.md").read_text()))
    assert set(names(serve(*sets(SMALL), "--record=run.csv").stats())) - page == set()


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
        assert page == PAGES[0] or f"(docs/{page.name})" in PAGES[0].read_text()


def test_every_patch_of_spdk_is_explained():
    rows = re.findall(r"^\| (\d{4}) \|", (ROOT / "docs/building.md").read_text(), re.MULTILINE)
    assert rows == sorted(patch.name[:4] for patch in (ROOT / "scripts/deps/patches").iterdir())
