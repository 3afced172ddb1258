"""Study files and cards written by 0.1.0 stay readable, with unchanged fingerprints."""

import json

import pytest
from release.snapshot_support import DATA_DIRECTORY, read_snapshot

from faircut import secure

FINGERPRINTS = read_snapshot("fingerprints.json")
ADDRESSES = {
    "bank": "127.0.0.1:27401",
    "telco": "127.0.0.1:27402",
    "census": "127.0.0.1:27403",
    "clinic": None,
}


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_study_keeps_fingerprint(name):
    assert secure.read_study(DATA_DIRECTORY / name).fingerprint == FINGERPRINTS[name]


@pytest.mark.parametrize("name", FINGERPRINTS)
def test_rewritten_study_equals_released_file(name, tmp_path):
    secure.write_study(secure.read_study(DATA_DIRECTORY / name), tmp_path / name)
    assert json.loads((tmp_path / name).read_bytes()) == read_snapshot(name)


@pytest.mark.parametrize("name", ADDRESSES)
def test_card_is_readable(name):
    card = secure.read_card(DATA_DIRECTORY / f"{name}.card")
    assert (card.name, card.address) == (name, ADDRESSES[name])
    assert card.certificate == read_snapshot(f"{name}.card")["certificate"]


def test_snapshots_contain_no_private_key():
    assert [path for path in DATA_DIRECTORY.iterdir() if b"PRIVATE KEY" in path.read_bytes()] == []
