"""Strict parsers of the formats with attributes: GraphML, GEXF, GML, Pajek and networkx's own.

Each returns records, which map attribute names to text. Nodes have "id", and edges have "source"
and "target". A ValueError names the construct that cannot be read.
"""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import dropwhile
from typing import Any, BinaryIO, NamedTuple, TextIO
from xml.etree.ElementTree import Element, iterparse

from faircut.io.graphs.content import number_nodes
from faircut.runtime.context import RunContext

type Record = dict[str, str]

ATTRIBUTE_DICT_LINE = re.compile(r"([^{]+)([\s,;])\{('.*|)\}")
_GML_TOKEN = re.compile(r'"[^"]*"|#.*|[\[\]]|[^\s\[\]"]+|"')
_GML_VALUE = re.compile(r'(?is)\[|".*"|[+-]?(nan|inf|[\d.]+(e[+-]?\d+)?)')
_PAJEK_SECTIONS = ("*network", "*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")
_PAJEK_GEOMETRY = re.compile(r"[\d.eE+-]*\d|ellipse|box|diamond|triangle|cross|empty|house")


class Records(NamedTuple):
    """With ``has_labels``, the format names its nodes by their attribute "label"."""

    nodes: list[Record]
    edges: list[Record]
    is_undirected: bool = False
    has_labels: bool = False


def parse_xml(file: BinaryIO, context: RunContext) -> Records:
    """Parse GraphML or GEXF. The nodes and edges of nested graphs belong to the outer graph."""
    for _, root in _poll_cancellation(iterparse(file), context):
        root.tag = root.tag.rpartition("}")[2]
    graphs = root.findall("graph")
    if len(graphs) != 1 or root.find(".//hyperedge") is not None:
        raise ValueError("it must hold exactly one graph, without hyperedges")
    is_gexf = root.tag == "gexf"

    def read_records(tag: str, fields: tuple[str, ...]) -> Iterator[Record]:
        keys = root.findall(f"graph/attributes[@class='{tag}']/attribute" if is_gexf else "key")
        keys = [key for key in keys if key.get("for", "all") in (tag, "all")]
        names = {key.get("id"): key.get("title" if is_gexf else "attr.name") for key in keys}
        pairs = [(names[key.get("id")], key.findtext("default")) for key in keys]
        defaults = {name: value for name, value in pairs if name and value}
        for element in _poll_cancellation(graphs[0].iter(tag), context):
            values = element.findall("attvalues/attvalue" if is_gexf else "data")
            record = _build_record(_read_xml_value(each, names) for each in values)
            record.pop("", None)  # keys without a name hold drawing data, such as yEd's
            yield defaults | record | {k: v for k, v in element.attrib.items() if k in fields}

    direction = graphs[0].get("defaultedgetype" if is_gexf else "edgedefault", "undirected")
    is_undirected = direction != "directed" and not any(
        edge.get("directed") == "true" or edge.get("type") == "directed"
        for edge in root.iter("edge")
    )
    nodes = list(read_records("node", ("id", "label")))
    return Records(nodes, list(read_records("edge", ("source", "target", "weight"))), is_undirected)


def _read_xml_value(element: Element, names: dict[Any, Any]) -> tuple[str, str]:
    key = element.get("key") or element.get("for") or element.get("id")
    if key not in names:
        raise ValueError(f"it uses the undeclared attribute {key!r}")
    return names[key] or "", element.get("value", element.text or "")


def parse_gml(file: TextIO, context: RunContext) -> Records:
    stack: list[list[tuple[str, Any]]] = [[]]
    tokens = (match[0] for match in _GML_TOKEN.finditer(file.read()) if match[0][0] != "#")
    for key in _poll_cancellation(tokens, context):
        if key == "]" and len(stack) > 1:
            stack.pop()
            continue
        value = next(tokens, "]")
        if not key.isidentifier() or not _GML_VALUE.fullmatch(value):
            raise ValueError(f"{key!r:.40} and {value!r:.40} are not a GML key and its value")
        stack[-1].append((key, [] if value == "[" else html.unescape(value.strip('"'))))
        if value == "[":
            stack.append(stack[-1][-1][1])
    graphs = [value for key, value in stack[0] if key == "graph" and isinstance(value, list)]
    if len(stack) > 1 or len(graphs) != 1:
        raise ValueError("it must hold exactly one complete 'graph [ ... ]'")
    nodes, edges = (
        [
            _build_record(item for item in items if isinstance(item[1], str))
            for key, items in graphs[0]
            if key == tag
        ]
        for tag in ("node", "edge")
    )
    return Records(nodes, edges, ("directed", "1") not in graphs[0], has_labels=True)


def parse_pajek(file: TextIO, context: RunContext) -> Records:
    lines, nodes, edges = file.readlines(), dict[str, Record](), list[Record]()
    section, matrix_row, is_undirected = "", 0, True
    for number, line in _poll_cancellation(enumerate(lines, 1), context):
        tokens = [token.strip('"') for token in re.findall(r'"[^"]*"|\S+', line)]
        if not tokens or tokens[0].startswith("%"):
            continue
        first, values = tokens[0], tokens[1:]
        if first.startswith("*"):
            section, matrix_row = first.lower(), 0
            if section == "*vertices" and values and not nodes:
                nodes = {each: {} for each in number_nodes(int(values[0]), len(lines))["id"]}
            elif section not in _PAJEK_SECTIONS:
                raise ValueError(f"line {number} starts the unsupported section {first}")
        elif section == "*vertices" and nodes.get(first) == {}:
            options = list(dropwhile(_PAJEK_GEOMETRY.fullmatch, values[1:]))
            nodes[first] = _pair_tokens(options, number) | {"label": (values or tokens)[0]}
        elif section in ("*edges", "*arcs") and values:
            options = ["weight", *values[1:]] if len(values) % 2 == 0 else values[1:]
            if options and not options[0][:1].isalpha():
                raise ValueError(f"line {number} has more than one weight")
            edges.append(_pair_tokens(options, number) | {"source": first, "target": values[0]})
        elif section in ("*edgeslist", "*arcslist"):
            edges += [{"source": first, "target": target} for target in values]
        elif section == "*matrix" and len(tokens) == len(nodes):
            matrix_row += 1
            cells = [(str(i), cell) for i, cell in enumerate(tokens, 1) if cell.strip("0.")]
            edges += [{"source": str(matrix_row), "target": i, "weight": cell} for i, cell in cells]
        else:
            raise ValueError(f"line {number} is not valid in the Pajek section {section!r}")
        is_undirected &= first.startswith("*") or section.startswith(("*vertices", "*edges"))
    records = [{"label": key} | record | {"id": key} for key, record in nodes.items()]
    if not nodes or len({record["label"] for record in records}) < len(nodes):
        raise ValueError("it needs *Vertices, each with a label of its own")
    return Records(records, edges, is_undirected, has_labels=True)


def parse_attribute_dicts(file: TextIO, context: RunContext) -> Records:
    """Parse lines such as ``a b {'weight': 3}``, the default of networkx.write_edgelist."""
    edges = []
    for number, line in _poll_cancellation(enumerate(file, 1), context):
        if match := ATTRIBUTE_DICT_LINE.fullmatch(line.strip()):
            if len(pair := match[1].split(match[2])) != 2:
                raise ValueError(
                    f"line {number} has {len(pair)} ids. Write it with another delimiter"
                )
            attributes = re.findall(r"'([^']*)': (?:np\.\w+\()?([^,)]*)", match[3])
            edges.append(dict(attributes) | {"source": pair[0], "target": pair[1]})
        elif line.strip()[:1] not in ("", "#"):
            raise ValueError(f"line {number} does not end in an attribute dictionary")
    ids = dict.fromkeys(edge[side] for edge in edges for side in ("source", "target"))
    return Records([{"id": each} for each in ids], edges)


def parse_adjacency_list(file: TextIO, context: RunContext) -> Records:
    """Parse lines of a node and its neighbors, separated by semicolons, commas or whitespace."""
    lines = [line for line in file if line.strip()[:1] not in "#"]
    delimiter = next((each for each in ";," if any(each in line for line in lines)), None)
    rows = [list(filter(None, map(str.strip, line.split(delimiter)))) for line in lines]
    rows = list(filter(None, _poll_cancellation(rows, context)))
    edges = [{"source": row[0], "target": target} for row in rows for target in row[1:]]
    ids = dict.fromkeys([*(row[0] for row in rows), *(edge["target"] for edge in edges)])
    return Records([{"id": each} for each in ids], edges)


def _pair_tokens(tokens: list[str], line_number: int) -> Record:
    if len(tokens) % 2:
        raise ValueError(f"line {line_number} has {tokens[-1]!r} without a value")
    return _build_record(zip(tokens[::2], tokens[1::2], strict=True))


def _build_record(pairs: Iterable[tuple[str, str]]) -> Record:
    """Join the values of a repeated name, so that it is invalid as an id or a weight."""
    record: Record = {}
    for name, value in pairs:
        record[name] = f"{record[name]}; {value}" if name in record else value
    return record


def _poll_cancellation[Item](items: Iterable[Item], context: RunContext) -> Iterator[Item]:
    for item in items:
        context.raise_if_cancelled()
        yield item
