"""Keys, study files, their safe defaults, and what `check` and `estimate` print."""

import hashlib
import json
import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace
from release.snapshot_support import build_edges, build_nodes, read_snapshot
from secure.consortium import Consortium, read_text_output, run_command

from faircut import InputError, RunContext, secure
from faircut.secure.channel.names import find_confusable_names
from faircut.secure.pipeline.noise import PrivacyBudget
from faircut.secure.study.estimate import count_run

PARTIES = "study --party a.card --party b.card --party c.card -o s.json -k 3"
GRAPH = f"{PARTIES} --nodes a-nodes.csv --edges a=600"
MATCHED = f"{PARTIES} --edges a=600 --ids a=4000 --ids b=4000"
COLUMNS = f"{PARTIES} --nodes a-nodes.csv --number age@a --category income@b=low,high"


@pytest.fixture(autouse=True)
def consortium(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Consortium(tmp_path, "abcd").split_graph("ad")


@pytest.mark.skipif(os.name != "posix", reason="requires file modes")
def test_key_is_private_and_never_overwritten():
    run_command("init e --address host.example:7000")
    key = Path("e.key").read_bytes()
    assert Path("e.key").stat().st_mode & 0o777 == 0o600
    assert "PRIVATE" not in Path("e.card").read_text()
    assert "never overwritten" in run_command("init e", 2).output
    assert Path("e.key").read_bytes() == key
    assert "not the key of any member" in run_command("check study.json --key e.key", 2).output
    assert "not a faircut key" in run_command("check study.json --key a.card", 2).output
    Path("b.key").chmod(0o644)
    assert "chmod 600" in run_command("check study.json --key b.key", 2).output


@pytest.mark.parametrize(
    "arguments",
    [
        *("../e", "e\x1b[2J", "e\u202e", "e\u3164", "e\u200b", "e\x07"),
        *(f"e --address {address}" for address in ("0.0.0.0:1", "[::]:1", "h:0", "h")),
    ],
)
def test_rejects_invalid_names_and_addresses(arguments):
    assert run_command(f"init {arguments}", 2).output.strip().isprintable()
    assert not list(Path().glob("e*"))


@pytest.mark.parametrize(
    "name", ["Bank1", "bаnk1", "bankl", "bankI", "ｂank1", "bánk1", "bank-1", "bɑnk1"]
)
def test_rejects_confusable_names(consortium, name):
    Path("other").mkdir()
    cards = [secure.create_identity("bank1"), secure.create_identity(name, None, "other")]
    with pytest.raises(InputError, match="could be confused"):
        secure.draft_study(
            consortium.cards[:3], 2, members=cards, roster=range(9), edges={"bank1": 9, name: 9}
        )


def test_accepts_distinct_names_in_any_script():
    assert (
        find_confusable_names(["bank1", "bank2", "müller", "银行", "电信", "ab", "почта1"]) is None
    )


def test_study_contains_no_ids_and_is_fingerprinted_by_content():
    output = run_command(f"{GRAPH} --groups c=2").output
    study, text = secure.read_study("s.json"), Path("s.json").read_text()
    assert study.fingerprint in output
    assert (study.version, study.min_balance, study.min_size, study.privacy) == (2, 0.8, 10, None)
    assert '"n17"' not in text
    assert [member.labels for member in study.members] == ["none", "none", "all"]
    Path("s.json").write_text(json.dumps(json.loads(text), sort_keys=True), encoding="utf-16")
    assert secure.read_study("s.json").fingerprint == study.fingerprint
    changes = [
        {"min_size": 9},
        {"privacy": PrivacyBudget()},
        {"open_unconverged": True},
        {"version": 1},
    ]
    assert all(replace(study, **change).fingerprint != study.fingerprint for change in changes)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{GRAPH} --party d.card", "exactly three"),
        (GRAPH.replace("c.card", "d.card"), "has no address"),
        (GRAPH.replace("c.card", "b.card"), "must be unique"),
        (f"{GRAPH} --member d.card", "neither computes"),
        (f"{GRAPH} --edges z=1", "not a member"),
        (f"{GRAPH} --edges b=0", "MEMBER=N"),
        (f"{GRAPH} --edges a=1", "once per member"),
        (f"{GRAPH} --min-balance 0.8", "requires a protected attribute"),
        (f"{GRAPH} --groups a=6 --groups a=6", "combinations must be from 1 to 32"),
        (f"{GRAPH} --groups a=2 --min-balance 0.8125", "3 decimals"),
        (f"{GRAPH} --min-size 31", "from 1 to 30"),
        (f"{GRAPH} -k 33", "from 2 to 32"),
        (f"{GRAPH} --max-weight nan", "above 0"),
        (f"{GRAPH} --laplacian unnormalized", "--laplacian"),
        (f"{GRAPH} --number x@a", "either edges"),
        (f"{GRAPH} --ids a=90", "exactly one of"),
        (f"{GRAPH} --max-union 90", "requires --ids"),
        (f"{GRAPH} --groups c=2 --labels-to a", "--group-privacy none"),
        (f"{GRAPH} --groups b=2 --groups c=2", "--group-privacy none"),
        (f"{MATCHED} --groups b=2 --min-balance none", "--group-privacy none"),
        (f"{MATCHED} --groups b=2 --group-privacy none --epsilon 2", "cannot be combined"),
        (f"{MATCHED} --groups b=2 --epsilon nan", "--epsilon"),
        (f"{MATCHED} --groups b=2 --delta 0.5", "--delta"),
        (f"{MATCHED} --groups c=2", "c has no --ids"),
        (f"{MATCHED} --labels-to c", "c has no --ids"),
        (f"{MATCHED} --max-union 3999", "from 4,000 to 8,000"),
        (f"{PARTIES} --rows a=300000 --number x", "200,000"),
        (f"{PARTIES} --rows a=50 --number x --groups a=2", "--group-names"),
        (f"{PARTIES} --nodes a-nodes.csv --number x --labels-to a", "x@MEMBER"),
        (COLUMNS, "requires --labels-to"),
        (f"{COLUMNS} --groups a=2 --groups b=2", "requires --labels-to"),
    ],
)
def test_rejects_invalid_terms(line, message):
    assert message in read_text_output(line, 2)
    assert not Path("s.json").exists()


@pytest.mark.parametrize(
    ("line", "is_private", "labels"),
    [
        (f"{MATCHED} --groups b=2", True, "own own none"),
        (f"{MATCHED} --groups b=2 --labels-to b", False, "none own none"),
        (f"{MATCHED} --groups b=2 --groups b=3 --labels-to b", False, "none own none"),
        (f"{MATCHED} --groups b=2 --labels-to b --epsilon 1", True, "none own none"),
        (f"{MATCHED} --groups a=2 --groups b=2 --labels-to b", True, "none own none"),
        (f"{MATCHED} --groups b=2 --group-privacy none", False, "own own none"),
        (f"{COLUMNS} --groups b=2", False, "none all none"),
        (
            f"{PARTIES} --rows a=900 --rows b=900 --number x --group-names F,M",
            False,
            "own own none",
        ),
        (
            f"{PARTIES} --rows a=1800 --number x --group-names F,M --labels-to c",
            True,
            "own none all",
        ),
    ],
)
def test_privacy_is_enabled_if_a_recipient_lacks_the_groups(line, is_private, labels):
    run_command(line)
    study = secure.read_study("s.json")
    assert study.privacy == (PrivacyBudget(1, 1e-6) if is_private else None)
    assert [member.labels for member in study.members] == labels.split()


def test_privacy_requires_a_slack_of_40_among_the_holders_ids():
    run_command(f"{PARTIES} --edges a=600 --ids a=4000 --ids b=1200 --groups b=2")
    run_command(f"{PARTIES} --edges a=600 --ids a=4000 --ids b=1199 --groups b=2", 2)


def test_any_corruption_of_a_study_is_an_input_error():
    run_command(f"{MATCHED} --groups b=2")
    fields = json.loads(Path("s.json").read_text())
    member = fields["members"][0]
    for mapping in (fields, member, member["card"], fields["privacy"], fields["attributes"][0]):
        for name, value in [*mapping.items(), ("\x1b[2J", None)]:
            for corrupt in ([[1]], {"a": 1}, -1.5, -1):
                mapping[name] = corrupt
                Path("s.json").write_text(json.dumps(fields))
                with pytest.raises(InputError) as raised:
                    secure.read_study("s.json")
                assert str(raised.value).isprintable()
            mapping[name] = value
        del mapping[name]
    for version, message in ((3, "format version 3"), (1, "format 1 has unknown fields")):
        Path("s.json").write_text(json.dumps(fields | {"version": version}))
        with pytest.raises(InputError, match=message):
            secure.read_study("s.json")


def test_format_1_opens_keeps_its_fingerprint_and_runs(tmp_path):
    """The released study, with new keys. Its bank also receives labels, without privacy."""
    (directory := tmp_path / "released").mkdir()
    consortium = Consortium(directory, ["bank", "telco", "census"])
    fields, nodes = read_snapshot("graph_study.json"), build_nodes()
    edges = pd.DataFrame(build_edges(), columns=["source", "target"])
    for index, member in enumerate(fields["members"]):
        name = member["card"]["name"]
        card = json.loads((directory / f"{name}.card").read_text())
        assert (card.pop("format"), card.pop("version")) == ("faircut card", 1)
        key = consortium.get_key_path(name).read_text()
        assert key.startswith("faircut key, format 1. Keep this file to yourself.\n-----BEGIN")
        member["card"] = card
        consortium.files[name] = secure.Files(
            nodes=consortium.write_table("nodes", nodes),
            edges=consortium.write_table(name, edges[index::2]) if index < 2 else None,
            group="gender" if index == 2 else None,
        )
    fields["members"][0]["labels"], fields["timeout"] = "all", 60
    Path("s.json").write_text(json.dumps(fields))
    consortium.study, consortium.expected = (
        secure.read_study("s.json"),
        nodes.set_index("id")["cluster"],
    )
    del fields["format"], fields["version"]
    expected = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()
    assert consortium.study.fingerprint == expected
    text = secure.check(consortium.study, directory / "census.key", consortium.files["census"])
    assert "Format 1 has no differential privacy" in " ".join(text.split())
    results = consortium.run_members()
    assert consortium.score_labels(results["bank"], results["census"]) == 1


def test_check_describes_who_learns_what():
    text = read_text_output("check study.json --key a.key --nodes a-nodes.csv --edges a-edges.csv")
    assert "To b and c: random shares of your edges (padded to 500)" in text
    assert "To c and d: all labels" in text
    text = read_text_output("check study.json --key c.key --nodes c-nodes.csv --group sex")
    assert "To a and d, by inference: THE GROUPS OF SOME INDIVIDUALS. This study waives" in text


def test_check_warns_each_holder_of_columns(consortium):
    run_command(f"{COLUMNS} --labels-to a")
    ids = pd.read_csv("a-nodes.csv")[["id"]]
    consortium.write_table("t", ids.assign(age=np.arange(90), income="low"))
    warning = "To a, by inference: ESTIMATES OF YOUR COLUMNS ('income')"
    assert warning in read_text_output("check s.json --key b.key --table t.csv")
    assert "ESTIMATES" not in read_text_output("check s.json --key a.key --table t.csv")


@pytest.mark.parametrize("option", ["", "--epsilon 1"])
def test_check_says_if_a_split_by_rows_has_no_privacy(consortium, option):
    run_command(f"{PARTIES} --rows a=2 --rows b=4000 --number x --group-names F,M {option}")
    consortium.write_table("t", pd.DataFrame({"x": [1, 5], "sex": ["F", "M"]}))
    text = read_text_output("check s.json --key a.key --table t.csv --group sex")
    assert ("NO differential privacy" in text) == (not option)


def test_check_describes_matching_and_privacy():
    run_command(f"{MATCHED} --groups b=2 --max-union 5000")
    text = read_text_output("check s.json --key b.key --nodes b-nodes.csv --group sex")
    for expected in (
        "hashed ids (padded to 4,000)",
        "union of the ids",
        "exp(1)",
        "without labels",
    ):
        assert expected in text
    assert "also in your file" in read_text_output("check s.json --key a.key --edges a-edges.csv")


def test_run_requires_consent_to_the_same_study(consortium):
    line = "run study.json --key a.key --nodes a-nodes.csv --edges a-edges.csv"
    assert "--accept" in run_command(f"{line} -o out.csv", 2).output
    assert "not the study that you accepted" in run_command(f"{line} -o o.csv --accept 0", 2).output
    line += f" --accept {consortium.study.fingerprint}"
    assert "with -o" in run_command(line, 2).output
    assert "input files" in run_command(f"{line} -o a-edges.csv", 2).output
    assert "input files" in run_command(f"{line} -o o.csv --receipt study.json", 2).output
    assert "no separate stage" in run_command(f"{line} --stage supply", 2).output


def test_estimate_needs_only_the_study(consortium):
    near, far = (
        json.loads(run_command(f"estimate study.json --json --round-trip {ms}").stdout)["forecasts"]
        for ms in (0, 100)
    )
    assert far[0]["seconds"] - near[0]["seconds"] == pytest.approx(0.05 * near[0]["rounds"])
    counted = count_run(consortium.study, 222, False, RunContext())  # this stop is extrapolated
    assert near[5]["rounds"] == pytest.approx(counted.round_count, rel=0.05)
    assert near[5]["traffic"] == pytest.approx(counted.byte_count, rel=0.05)
    run_command(f"{MATCHED} --groups b=2 --max-products 25")
    assert "Traffic if skewed" in run_command("estimate s.json").output


@pytest.mark.parametrize(
    ("node_count", "edge_count", "k", "products", "max_megabytes", "max_rounds"),
    [(10_000, 100_064, 4, 25, 700, 1700), (28_281, 92_752, 5, 42, 2200, 2750)],
)
def test_cost_is_within_its_budget(
    consortium, node_count, edge_count, k, products, max_megabytes, max_rounds
):
    caps = dict.fromkeys("abc", -(-edge_count // 3))
    terms = {"roster": range(node_count), "edges": caps, "groups": {"c": 2}}
    study = secure.draft_study(consortium.cards[:3], k, most_products=products, **terms)
    forecast = secure.estimate(study)[-1]
    assert forecast.traffic <= max_megabytes * 1e6
    assert forecast.rounds <= max_rounds


def test_source_never_unpickles():
    for path in Path(secure.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8").replace("allow_pickle=False", "")
        assert not re.search(r"pickle|marshal|multiprocessing", source), path
