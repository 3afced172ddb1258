import base64
import html.parser
import re
import warnings
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from command_support import run_command, snapshot_directory, write_customers

from faircut.io import writers
from faircut.service import reporting

MARKUP = "<b>x</b>"


class ParsedPage(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.urls, self.fragments = set(), [], []
        self.source = Path(path).read_text(encoding="utf-8")
        self.feed(self.source)
        self.text = " ".join(" ".join(self.fragments).split())
        self.pictures = [base64.b64decode(url.partition(",")[2]) for url in self.urls]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.urls += [value for name, value in attributes if name in ("src", "href", "srcset")]

    def handle_data(self, text):
        self.fragments.append(text)


@pytest.fixture
def _write_graph():
    ids = [MARKUP, *"abcdefg"]
    pl.DataFrame({"id": ids, "<i>g</i>": [MARKUP, "$\\x{$ 李\x07"] * 4}).write_csv("nodes.csv")
    pl.DataFrame({"from": [*ids, "a"], "to": [*ids[1:], MARKUP, "<u>new"]}).write_csv("edges.csv")


@pytest.mark.usefixtures("_write_graph")
def test_page_is_self_contained_and_escapes_user_text():
    with warnings.catch_warnings(action="error", category=UserWarning):
        run_command("graph edges.csv --nodes nodes.csv --group <i>g</i> -k 2 --report r.html")
    page = ParsedPage("r.html")
    assert all(text in page.text for text in (MARKUP, "<i>g</i>", "'<u>new'"))
    assert not any(text in page.source for text in (MARKUP, "<i>", "<u>", "url(", "@import"))
    assert not page.tags & {"script", "link", "iframe", "object", "a"}
    assert len(page.urls) == 6
    assert all(url.startswith("data:image/svg+xml") for url in page.urls)
    assert not any(re.search(rb'href="(?!#|data:)', picture) for picture in page.pictures)
    texts = {text for each in page.pictures for text in ElementTree.fromstring(each).itertext()}
    assert {MARKUP, "$\\x{$ 李 "} <= texts
    for phrase in ("Every rule is met", "Plain, for comparison", "The price of fairness"):
        assert phrase in page.text


@pytest.mark.usefixtures("_write_graph")
def test_audit_page_names_violations_and_unmatched_ids():
    Path("pair.csv").write_text(f"{MARKUP},b\n")
    Path("choices.csv").write_text(f"source,target\n{MARKUP},a\nb,d\n")
    options = "--cluster <i>g</i> --apart pair.csv --edges choices.csv --directed"
    run_command(f"audit nodes.csv {options} --report r.html", status=3)
    text = ParsedPage("r.html").text
    assert "1 rule not met" in text
    assert f"such as '{MARKUP}' and 'b'" in text
    assert f"With none of their choices: {MARKUP} ." in text


@pytest.mark.parametrize(
    ("module", "function_name"), [(reporting, "render_page"), (writers, "_write_frame")]
)
def test_failure_in_one_output_preserves_all(monkeypatch, module, function_name):
    def raise_memory_error(*_):
        raise MemoryError

    monkeypatch.setattr(reporting, "render_page", lambda *_: "new")
    monkeypatch.setattr(module, function_name, raise_memory_error)
    write_customers("table.csv")
    for name in ("l.csv", "r.html", "m.faircut"):
        Path(name).write_text("old")
    files = snapshot_directory()
    run_command("table table.csv -k 3 -o l.csv --report r.html --save-model m.faircut", status=1)
    assert snapshot_directory() == files


def test_table_page_names_traits_and_proxies():
    table = write_customers("table.csv")
    table.assign(title=np.where(table["sex"] == "F", "Ms", "Mr")).to_csv("table.csv", index=False)
    run_command("table table.csv --group sex -k 3 --objective inertia --report r.html")
    text = ParsedPage("r.html").text
    for phrase in ("Strong proxies: title .", "home : 100% <b>villa", "of the variance explained"):
        assert phrase in text
