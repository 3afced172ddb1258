"""The report: one self-contained HTML file of bounded size."""

from collections.abc import Sequence
from importlib.resources import files

import jinja2

from faircut.core.formatting import format_count
from faircut.io import Dataset
from faircut.plots import layout
from faircut.report import formatting
from faircut.report.pictures import Gallery
from faircut.report.summary import Summary

MAX_LISTED_ITEM_COUNT = 200


def render_page(
    summary: Summary, dataset: Dataset, gallery: Gallery, warnings: Sequence[str]
) -> str:
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = files("faircut.report").joinpath("page.html").read_text(encoding="utf-8")
    page = environment.from_string(template).render(
        summary=summary,
        dataset=dataset,
        gallery=gallery,
        warnings=warnings,
        formatting=formatting,
        format_count=format_count,
        layout=layout,
        max_item_count=MAX_LISTED_ITEM_COUNT,
    )
    return page.lstrip()
