"""Recovery from a corrupt kernel cache."""

import pytest

from faircut.runtime.compilation import kernel


def add_one(value):
    return value + 1


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
@pytest.mark.parametrize("kept_fraction", [0, 0.5])
def test_corrupt_cache_is_rebuilt(tmp_path, monkeypatch, pattern, kept_fraction):
    monkeypatch.setattr("numba.core.config.CACHE_DIR", str(tmp_path))
    kernel(add_one)(1)
    (path,) = tmp_path.rglob(pattern)
    content = path.read_bytes()
    path.write_bytes(content[: int(kept_fraction * len(content))])
    assert kernel(add_one)(1) == 2
    reloaded = kernel(add_one)
    assert reloaded(1) == 2
    assert reloaded.stats.cache_hits.total() == 1
