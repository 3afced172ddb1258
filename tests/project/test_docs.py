"""The manual's code blocks run, and its links resolve.

A page's blocks run in order in an empty directory. Consecutive blocks of one language share a
process, so variables and the working directory persist.
"""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import faircut

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
RUNNERS = {"python": [sys.executable], "sh": ["bash", "-euxo", "pipefail"]}
DATA_LANGUAGES = {"text", "csv", "json", "toml"}

# The only two exceptions, both for lines of sh blocks.
# An installation would replace the environment under test. A script in .ci runs it verbatim.
INSTALL_PATTERN = re.compile(r"^.*\bpip install\b.*$", re.MULTILINE)
# Benchmarks and experiments take up to an hour. They run in the repository's root, with --help.
BENCHMARK_PATTERN = re.compile(
    r"^(\w+=\S+ )*python (-m )?(benchmarks|experiments)(\\\n|[^#>\n])*", re.MULTILINE
)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def parse_tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def find_code_blocks(page):
    return [token for token in parse_tokens(page) if token.type in ("fence", "code_block")]


def format_help_command(command):
    return f"(cd {shlex.quote(str(ROOT))}; {command[0]} --help) "


def extract_scripts(page):
    code = [block for block in find_code_blocks(page) if block.info in RUNNERS]
    for language, blocks in groupby(code, lambda block: block.info):
        script = ""
        for block in blocks:  # padded, so that an error gives the page's own line number
            script += "\n" * (block.map[0] + 1 - script.count("\n")) + block.content
        if language == "sh":
            script = BENCHMARK_PATTERN.sub(format_help_command, INSTALL_PATTERN.sub("", script))
        if script.strip():
            yield language, script


def collect_anchors(page):
    tokens = parse_tokens(page)
    titles = [
        tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def collect_links(page):
    """Yield the file and anchor of each project-internal link and image."""
    for token in parse_tokens(page):
        for child in token.children or ():
            target = child.attrs.get("href") or child.attrs.get("src")
            if target and ":" not in target:
                path, _, anchor = target.partition("#")
                yield (page.parent / path).resolve() if path else page, anchor


@pytest.fixture(scope="module")
def environment():
    """An environment whose PATH starts with this interpreter's scripts."""
    path = [str(Path(sys.executable).parent), os.environ["PATH"]]
    return os.environ | {"PATH": os.pathsep.join(path), "MPLBACKEND": "agg"}


def run_script(command, directory, environment):
    """Run a script, and kill its remaining background processes."""
    process = subprocess.Popen(
        command, cwd=directory, env=environment, stdin=subprocess.DEVNULL, start_new_session=True
    )
    try:
        return process.wait()
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(extract_scripts(p))], ids=lambda p: p.name
)
def test_code_blocks_run(page, environment, tmp_path):
    directory = tmp_path / "empty"
    directory.mkdir()
    for language, script in extract_scripts(page):
        file = tmp_path / page.name
        file.write_text(script, encoding="utf-8")
        assert run_script([*RUNNERS[language], file], directory, environment) == 0


@each_page
def test_every_block_is_executed_or_data(page):
    assert {block.info for block in find_code_blocks(page)} <= {*RUNNERS, *DATA_LANGUAGES}
    script = ROOT / ".ci" / ("installs" if page.name == "install.md" else "run")
    lines = [line.strip().removesuffix(" || exit") for line in script.read_text().splitlines()]
    for block in find_code_blocks(page):
        if block.info == "sh":
            assert set(INSTALL_PATTERN.findall(block.content)) <= set(lines), (
                f"{script} must run these"
            )


@each_page
def test_links_resolve(page):
    broken = [
        (path.name, anchor)
        for path, anchor in collect_links(page)
        if not path.exists() or (anchor and anchor not in collect_anchors(path))
    ]
    assert broken == []


def test_every_page_and_figure_is_linked():
    linked = {path for page in PAGES for path, _ in collect_links(page) if path != page}
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/figures/*.png")} - linked == set()


def test_reference_lists_every_public_name():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    model = faircut.FairSpectralClustering()
    names = {*faircut.__all__, "sharded_graph", "secure", *model.get_params()}
    assert names - set(re.findall(r"`(\w+)", text)) == set()
