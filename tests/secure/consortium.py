"""Members with keys, files and a study, which run on threads over TLS on loopback."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
from scipy import sparse
from secure.simulation import make_planted_graph
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from faircut import secure
from faircut.cli.secure import app
from faircut.secure.study.processes import find_free_addresses


def run_command(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def read_text_output(line, status=0):
    """Return the command's output without line wrapping."""
    return " ".join(run_command(line, status).output.split())


class Consortium:
    """`expected` is the planted cluster of each id."""

    def __init__(self, directory, names="abc"):
        self.directory, self.files, self.study, self.expected = directory, {}, None, None
        addresses = dict(zip(names, find_free_addresses(3), strict=False))
        self.cards = [secure.create_identity(x, addresses.get(x), directory) for x in names]

    def get_key_path(self, name):
        return self.directory / f"{name}.key"

    def write_table(self, name, frame):
        frame.to_csv(self.directory / f"{name}.csv", index=False)
        return self.directory / f"{name}.csv"

    def draft_study(self, k=3, **terms):
        self.study = secure.draft_study(self.cards[:3], k, members=self.cards[3:], **terms)
        secure.write_study(self.study, self.directory / "study.json")
        return self

    def split_graph(self, owners="ab", holder="c", seed=0, **terms):
        matrix, communities, _ = make_planted_graph(90, 3, mixing=0.05, seed=seed)
        ids, upper = np.array([f"n{i}" for i in range(90)]), sparse.triu(matrix, 1).tocoo()
        self.expected = pd.Series(communities, ids)
        edges = pd.DataFrame({"source": ids[upper.row], "target": ids[upper.col]})
        nodes = pd.DataFrame({"id": ids, "sex": np.array(["F", "M"])[np.arange(90) % 2]})
        for index, name in enumerate(card.name for card in self.cards):
            paths = {
                "nodes": self.write_table(f"{name}-nodes", nodes.sample(90, random_state=index))
            }
            if name in owners:
                own_edges = edges[owners.index(name) :: len(owners)]
                paths["edges"] = self.write_table(f"{name}-edges", own_edges)
            self.files[name] = secure.Files(group="sex" if name == holder else None, **paths)
        terms = {"labels_to": [*owners, holder], "group_privacy": "none", **terms}
        caps = dict.fromkeys(owners, 1000 // len(owners))
        return self.draft_study(roster=ids, edges=caps, groups={holder: 2}, **terms)

    def split_table(self, split, seed=0):
        """Split among the members a, d and e by "rows", or by columns with their own "ids"."""
        points, blobs = make_blobs(120, 3, centers=10 * np.eye(3), random_state=seed)
        table = pd.DataFrame(points, columns=list("xyz")).assign(id=[f"r{i}" for i in range(120)])
        table["kind"] = np.array(list("uvw"))[blobs]
        table["sex"] = np.array(["F", "m", "f", "M"])[table.groupby("kind").cumcount() % 4]
        table.loc[seed, "x"] = None
        self.expected = pd.Series(blobs, table["id"])
        holders = {"x": "a", "y": "d", "z": "d", "kind": "e"}
        for index, name in enumerate("ade"):
            names = ["id", "sex", *(column for column in holders if holders[column] == name)]
            part = table[names].sample(116, random_state=index + 3 * seed)
            path = self.write_table(name, table[index::3] if split == "rows" else part)
            has_groups = split == "rows" or name == "e"
            self.files[name] = secure.Files(table=path, group="sex" if has_groups else None)
        holders = {} if split == "rows" else holders
        columns = [secure.Column(name, 100.0, holder=holders.get(name)) for name in "xyz"]
        columns.append(secure.Column("kind", categories=tuple("uvw"), holder=holders.get("kind")))
        if split == "rows":
            rows = dict.fromkeys("ade", 40)
            return self.draft_study(rows=rows, columns=columns, group_names=["F", "M"])
        terms = {"ids": dict.fromkeys("ade", 120)}
        return self.draft_study(
            columns=columns, groups={"e": 2}, labels_to=list("ade"), group_privacy="none", **terms
        )

    def run_member(self, name, study=None, key=None, **options):
        study = study or self.study
        options = {"accept": study.fingerprint, "wait": 20, **options}
        return secure.run(study, key or self.get_key_path(name), self.files.get(name), **options)

    def run_members(self, names=None, **options_by_name):
        """Return each member's result or exception."""
        names = names or [card.name for card in self.cards]
        with ThreadPoolExecutor(len(names), "member") as pool:
            futures = {
                name: pool.submit(self.run_member, name, **options_by_name.get(name, {}))
                for name in names
            }
        return {name: future.exception() or future.result() for name, future in futures.items()}

    def score_labels(self, *results):
        labels = pd.concat(pd.Series(result.labels, result.ids) for result in results)
        return adjusted_rand_score(self.expected[labels.index], labels)
