"""Encodings, delimiters, number formats and compression."""

import gzip
import io
import zipfile

import numpy as np
import polars as pl
import pytest
from file_support import get_edges, get_groups, load_graph, load_table

from faircut.core.errors import CancelledError, InputError
from faircut.io import GraphSource, ReadError, ReadOptions, read_graph, streams
from faircut.io.tabular import delimited, grid
from faircut.runtime.context import RunContext

LARGE, LARGER = "9007199254740992", "9007199254740993"
NODES = f"id,gender\n007,F\n7,M\nZoë,NA\n{LARGER},None\n{LARGE},\n"
EDGES = f"source,target,weight\n007,7,0.5\n7,Zoë,2\nZoë,007,1.5\n{LARGER},{LARGE},1\n"
EXPECTED = (
    ["007", "7", "Zoë", LARGER, LARGE],
    ["F", "M", "NA", "None", None],
    {("007", "7"): 0.5, ("7", "Zoë"): 2, ("007", "Zoë"): 1.5, (LARGE, LARGER): 1},
)


def get_content(dataset):
    return dataset.ids.to_list(), get_groups(dataset), get_edges(dataset)


def map_cells(text, function):
    return "".join(",".join(map(function, line.split(","))) + "\n" for line in text.splitlines())


DIALECTS = {
    "plain": lambda text: text,
    "semicolons, decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "pipes": lambda text: text.replace(",", "|"),
    "spaces": lambda text: text.replace(",", " "),
    "aligned": lambda text: map_cells(text, lambda cell: cell.rjust(18)).replace(",", ""),
    "quotes and spaces": lambda text: map_cells(text, '"{}"'.format).replace(",", " "),
    "quotes": lambda text: map_cells(text, '"{}"'.format),
    "space after comma": lambda text: text.replace(",", ", "),
    "space before quote": lambda text: map_cells(text, '"{}"'.format).replace(",", ", "),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no final newline": lambda text: text[:-1],
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n,\n"),
    "title": lambda text: "Year 9, spring term\n\n" + text,
    "padded title": lambda text: "Year 9,,\n,,\n" + text,
    "sep line": lambda text: "sep=;\n" + text.replace(",", ";"),
    "comments": lambda text: '# one, two, 3, "4, 5\n%three\n' + text.replace("\n", "\n# x\n", 2),
    "commented header": lambda text: "# " + text,
    "commented header, spaces": lambda text: "% note\n# " + text.replace(",", " "),
    "comments, spaces": lambda text: "#made by hand today\n" + text.replace(",", " "),
    "fenced": lambda text: f"```csv\n{text}```\n",
    "header case": lambda text: text.split("\n")[0].upper() + text[text.index("\n") :],
    "repeated header": lambda text: text + text.split("\n")[0],
    "trailing commas": lambda text: text.replace("\n", ",,\n"),
    "leading commas": lambda text: "".join(f",{line}\n" for line in text.splitlines()),
    "index column": lambda text: "".join(
        f"{i or ''},{line}\n" for i, line in enumerate(text.splitlines())
    ),
}


@pytest.mark.parametrize("convert", DIALECTS.values(), ids=DIALECTS)
def test_reads_dialect(convert):
    assert get_content(load_graph(convert(EDGES), convert(NODES))) == EXPECTED


@pytest.mark.parametrize("convert", DIALECTS.values(), ids=DIALECTS)
def test_reads_dialect_in_several_blocks(monkeypatch, convert):
    monkeypatch.setattr(grid, "HEAD_ROW_COUNT", 40)
    monkeypatch.setattr(delimited, "BLOCK_LENGTH", 100)
    padding = "".join(f"{LARGE},{LARGE},{weight}\n" for weight in range(60))
    edges = EDGES.replace("\n", "\n" + padding, 1)
    dataset = load_graph(convert(edges), NODES)
    assert (get_content(dataset), dataset.input_summary["edge_rows"]) == (EXPECTED, 64)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_reads_mostly_non_ascii_text(encoding):
    ids = ["É", "€5", "n°", "Åsa", "Œdipe", "O’Neil"]
    edges = "from,to\n{},{}\n{},{}\n{},{}\n".format(*ids)
    assert load_graph(edges.encode(encoding)).ids.to_list() == ids


def test_never_misdetects_utf8():
    rng, names = np.random.default_rng(0), ["李", "Иван", "محمد", "😀", "⭐⭐", "€5", "n°", "É"]
    for _ in range(20):
        ids = rng.choice(names, 2, replace=False).tolist()
        assert load_graph("from,to\n" + "{},{}\n".format(*ids) * 20).ids.to_list() == ids


def test_detects_encoding_from_first_non_ascii_chunk(monkeypatch):
    monkeypatch.setattr(streams, "_CHUNK_BYTES", 16)
    assert get_content(load_graph(EDGES.encode("cp1252"), NODES)) == EXPECTED


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-le", "gbk"])
def test_other_encodings_need_the_option(encoding):
    edges = "from,to\nИван,Ольга\n".encode(encoding)
    with pytest.raises(ReadError, match="--encoding"):
        load_graph(edges)
    dataset = load_graph(edges, "id,gender\nОльга,F\nИван,M\n", encoding=encoding)
    assert get_edges(dataset) == {("Иван", "Ольга"): 1}


def test_matches_composed_and_decomposed_accents():
    assert get_content(load_graph(EDGES.replace("ë", "e\u0308"), NODES)) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_reads_gzip(encoding):
    content = gzip.compress(EDGES.encode(encoding))
    assert get_content(load_graph(content, NODES, ".csv.gz")) == EXPECTED


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Lee, Al\tLi, Bo\nLee, Al\tWu, Cy\n", {}, ["Lee, Al", "Li, Bo", "Wu, Cy"]),
        ("Lee, Al;Li, Bo\nLee, Al;Wu, Cy\n", {}, ["Lee, Al", "Li, Bo", "Wu, Cy"]),
        ("from,to\na;b,c|d\nc|d,e;f\n", {}, ["a;b", "c|d", "e;f"]),
        ('from,to\n5" disk,"a\nb"\n', {}, ['5" disk', "a\nb"]),
        ("1\t2 1\n2\t3 1\n", {}, ["1", "2", "3"]),
        ("1 2 0,5\n2 3 1,5\n", {"delimiter": "space"}, ["1", "2", "3"]),
        ("1 2 0,5\n2 3 1,5\n", {"decimal": ","}, ["1", "2", "3"]),
        ("a:b\nb:c\n", {"delimiter": ":"}, ["a", "b", "c"]),
    ],
)
def test_selects_delimiter(text, options, expected):
    assert load_graph(text, **options).ids.to_list() == expected


def test_reads_single_column_with_spaces():
    assert load_graph(None, "name\nAnn Lee\nBo Li\n", groups=()).ids.to_list() == [
        "Ann Lee",
        "Bo Li",
    ]


@pytest.mark.parametrize(
    ("weights", "options", "expected"),
    [
        (["1,234", "0,5"], {}, [1.234, 0.5]),
        (["1,234", "2.5"], {}, [1234, 2.5]),
        (["1,234", "3,125"], {}, [1.234, 3.125]),
        (["1.234", "3.125"], {}, [1.234, 3.125]),
        (["1.234,5", "2"], {}, [1234.5, 2]),
        (["1\u00a0234 567,5", "2"], {}, [1234567.5, 2]),
        (["1,234,567", "2e3"], {}, [1234567, 2000]),
        (["1,234", "2"], {"decimal": "."}, [1234, 2]),
        (["1.200", "950"], {"decimal": ","}, [1200, 950]),
    ],
)
def test_parses_weights_in_the_number_format_of_the_file(weights, options, expected):
    dataset = load_graph("from;to;weight\n1;2;{}\n2;3;{}\n".format(*weights), **options)
    assert list(get_edges(dataset).values()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("id;income;height\na;950;1,62\nb;1.200;1,75\n", ","),
        ('id,income,height\na,950,1.62\nb,"1,200",1.75\n', "."),
        ('id,answers,dose\na,"1,2",1.5\nb,"2,3",1.234\n', "."),
        ("id;price;day\na;€1.200;01.02.2024\nb;€3,50;02.02.2024\n", ","),
        ("id;x\n1.5;1\n2.5;2\n", None),
    ],
)
def test_one_column_determines_the_decimal_separator_of_the_others(text, expected):
    assert load_table(text).table.decimal == expected


@pytest.mark.parametrize(
    "text", ["id;x\na;950\nb;1.200\n", "id;x\na;1\nb;1,200\n", 'id,x\na,1\nb,"1,200"\n']
)
def test_rejects_ambiguous_number(text):
    with pytest.raises(ReadError, match="--decimal") as error:
        load_table(text)
    assert (error.value.path, error.value.row, error.value.column) == ("table.csv", 3, "x")


@pytest.mark.parametrize(
    "options", [{"delimiter": "ab"}, {"decimal": ";"}, {"skip_rows": -1}, {"encoding": "zip"}]
)
def test_rejects_invalid_option(options):
    with pytest.raises(InputError, match="--" + next(iter(options)).replace("_", "-")):
        ReadOptions(**options)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".csv.gz", ".mtx", ".npz"])
def test_rejects_corrupt_and_missing_files(suffix):
    with pytest.raises(ReadError, match=f"Cannot read edges{suffix}"):
        load_graph(EDGES, suffix=suffix)
    with pytest.raises(ReadError, match=f"Cannot read missing{suffix}: No such file"):
        read_graph(GraphSource(edges=f"missing{suffix}"), RunContext(1))


def test_rejects_excessive_expansion(monkeypatch):
    monkeypatch.setattr(streams, "MAX_UNCHECKED_BYTES", 2**20)
    with zipfile.ZipFile(workbook := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * 2**21)
    pl.select(a=pl.repeat(1, 2**21), b=2).write_parquet(parquet := io.BytesIO())
    text = gzip.compress(b" " * 2**20) * 100
    contents = {
        ".xlsx": workbook.getvalue(),
        ".parquet": parquet.getvalue(),
        ".gz": text,
        ".gml.gz": text,
    }
    for suffix, content in contents.items():
        with pytest.raises(ReadError, match="over 100 times"):
            load_graph(content, suffix=suffix)


def test_reading_can_be_cancelled():
    load_graph(EDGES)
    context = RunContext(1, on_progress=lambda *_: context.cancel())
    with pytest.raises(CancelledError):
        read_graph(GraphSource(edges="edges.csv"), context)
