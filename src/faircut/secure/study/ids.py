"""Digests of ids. Ids are compared by the same rules as in a cleartext run."""

import hashlib
import json

import numpy as np
import polars as pl

from faircut.io import normalize_ids
from faircut.secure.pipeline.matching import HASH_BITS


def compute_roster_indexes(ids: pl.Series) -> np.ndarray:
    """Return each id's node index, which does not depend on the order of a member's file."""
    return np.argsort(normalize_ids(ids).arg_sort().to_numpy())


def compute_roster_digest(ids: pl.Series, salt: str) -> str:
    sorted_ids = normalize_ids(ids).sort().to_list()
    return hashlib.sha256(json.dumps([salt, sorted_ids]).encode()).hexdigest()


def compute_id_hashes(ids: pl.Series, salt: str) -> np.ndarray:
    """Return an integer of HASH_BITS bits per id."""
    prefix = json.dumps(salt).encode()
    digests = (hashlib.sha256(prefix + x.encode()).digest()[:8] for x in normalize_ids(ids))
    return (np.frombuffer(b"".join(digests), "<u8") >> np.uint64(64 - HASH_BITS)).astype(np.int64)
