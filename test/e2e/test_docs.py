# SPDX-License-Identifier: BSD-3-Clause
"""The manual keeps up with the product."""

import re

from harness import ROOT, SMALL, run, sets
from nvme_host import Host

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_options_page_is_current():
    page = (ROOT / "docs/options.md").read_text()
    assert page == run(ROOT / "scripts/options-page").stdout, (
        "scripts/options-page > docs/options.md"
    )


def table_rows(text):
    """Each row's first cell, and the rest of it."""
    return dict(re.findall(r"^\| (.*?) \| (.*) \|$", text, re.MULTILINE))


def quoted(*texts):
    return set(re.findall(r"`(\w+)`", " ".join(texts)))


def names(value):
    """At any depth."""
    if isinstance(value, dict):
        return set(value).union(*map(names, value.values()))
    return set().union(*map(names, value)) if isinstance(value, list) else set()


def test_every_result_is_described_under_its_own_member(serve):
    """A member has a row that names its fields, or a section whose table has a row for each."""
    drive = serve(*sets(SMALL), "--record=run.csv")
    with Host(drive.port):
        results = drive.stats() | {"config": ""}
    head, *sections = (ROOT / "docs/results.md").read_text().split("\n## ")
    members = table_rows(head)
    tables = {text.partition("\n")[0]: text for text in sections}

    live, limit = map(table_rows, tables["`live`"].split("\n| In `limit` |"))
    assert quoted(*live) == set(results["live"])
    assert quoted(*limit) == set(results["live"].pop("limit"))
    assert names(results["live"].pop("lateness_us")) == names(results["latency_us"]["all"])
    for name, value in results.pop("live").items():
        assert names(value) and names(value) - quoted(live[f"`{name}`"]) == set(), name

    for name, value in results.items():
        if not isinstance(value, dict | list):
            assert name in quoted(members["top level"])
        elif f"`{name}`" in tables:
            assert quoted(*table_rows(tables[f"`{name}`"])) == names(value), name
        else:
            assert names(value) - quoted(members[f"`{name}`"]) == set(), name


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in PAGES:
        for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
            assert (page.parent / link).exists(), f"{page.name}: {link}"
    index = PAGES[0].read_text().rpartition("\n## ")[2]
    listed = re.findall(r"\]\(docs/([\w-]+\.md)\)", index)
    assert set(listed) == {page.name for page in PAGES[1:]}


def test_every_patch_of_spdk_is_explained():
    rows = re.findall(r"^\| (\d{4}) \|", (ROOT / "docs/building.md").read_text(), re.MULTILINE)
    assert rows == sorted(patch.name[:4] for patch in (ROOT / "scripts/deps/patches").iterdir())
