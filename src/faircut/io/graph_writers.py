"""Streaming writers of GraphML and GEXF."""

import re
from typing import BinaryIO
from xml.sax.saxutils import quoteattr

import polars as pl
from scipy import sparse

from faircut.backends.selection import create_backend
from faircut.core.errors import InputError
from faircut.io.datasets import Dataset
from faircut.runtime.context import RunContext

_BATCH_ROW_COUNT = 200_000
_TEMPLATES = {
    ".graphml": {
        "start": '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n{keys}'
        '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
        '<graph edgedefault="undirected">\n',
        "key": '<key id="d{}" for="node" attr.name={} attr.type="{}"/>\n',
        "node": '<node id="{}">{}</node>',
        "value": '<data key="d{}">{}</data>',
        "separator": "",
        "edge": '<edge id="e{}" source="{}" target="{}"><data key="weight">{}</data></edge>',
        "end": "</graph>\n</graphml>\n",
    },
    ".gexf": {
        "start": '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
        '<graph defaultedgetype="undirected">\n'
        '<attributes class="node">\n{keys}</attributes>\n<nodes>\n',
        "key": '<attribute id="d{}" title={} type="{}"/>\n',
        "node": '<node id="{}"><attvalues>{}</attvalues></node>',
        "value": '<attvalue for="d{}" value="{}"/>',
        "separator": "</nodes>\n<edges>\n",
        "edge": '<edge id="e{}" source="{}" target="{}" weight="{}"/>',
        "end": "</edges>\n</graph>\n</gexf>\n",
    },
}
_ENTITIES = {character: f"&#{ord(character)};" for character in '&<>"\t\n\r'}
_INVALID_CHARACTERS = "[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"


def write_graph(
    file: BinaryIO, suffix: str, dataset: Dataset, frame: pl.DataFrame, context: RunContext
) -> None:
    """Write the undirected graph, with the columns of ``frame`` as node attributes."""
    graph, templates = dataset.graph, _TEMPLATES[suffix]
    if graph is None:
        raise InputError(f"A {suffix} file needs a graph as input. Write .csv, .xlsx or .parquet.")
    if dataset.ids.str.contains(_INVALID_CHARACTERS).any():
        raise InputError(f"A {suffix} file cannot hold ids with control characters. Write .csv.")
    ids = dataset.ids.str.replace_many(_ENTITIES)

    def write_lines(lines: pl.Series) -> None:
        context.raise_if_cancelled()
        file.write(f"{lines.str.join('\n').item()}\n".encode())

    keys, values = "", []
    for index, column in enumerate(frame.drop("id", strict=False)):
        name = quoteattr(re.sub(_INVALID_CHARACTERS, " ", column.name))
        keys += templates["key"].format(
            index, name, "long" if column.dtype.is_integer() else "string"
        )
        text = column.cast(pl.String).str.replace_all(_INVALID_CHARACTERS, " ")
        values.append(pl.format(templates["value"], index, text.str.replace_many(_ENTITIES)))
    file.write(
        f'<?xml version="1.0" encoding="UTF-8"?>\n{templates["start"].format(keys=keys)}'.encode()
    )
    attributes = pl.concat_str(values, ignore_nulls=True)
    write_lines(pl.select(pl.format(templates["node"], ids, attributes)).to_series())
    file.write(templates["separator"].encode())
    edges = sparse.triu(create_backend(graph, context).gather().to_scipy(), format="coo")
    for start in range(0, edges.nnz, _BATCH_ROW_COUNT):
        batch = slice(start, start + _BATCH_ROW_COUNT)
        weights = pl.Series(edges.data[batch] * graph.weight_unit).round_sig_figs(15)
        fields = ids.gather(edges.row[batch]), ids.gather(edges.col[batch]), weights
        numbers = pl.int_range(start, start + len(weights))
        write_lines(pl.select(pl.format(templates["edge"], numbers, *fields)).to_series())
    file.write(templates["end"].encode())
