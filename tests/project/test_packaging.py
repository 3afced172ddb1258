"""The contents and metadata of the wheel and the source distribution."""

import ast
import re
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml
from hatchling.builders.sdist import SdistBuilder
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import faircut

ROOT = Path(__file__).parents[2]
PACKAGE = ROOT / "src" / "faircut"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The source distribution, unpacked."""
    directory = tmp_path_factory.mktemp("sdist")
    (archive,) = SdistBuilder(str(ROOT)).build(directory=str(directory))
    with tarfile.open(archive) as archive_file:
        archive_file.extractall(directory, filter="data")
    return directory / f"faircut-{faircut.__version__}"


def list_files(directory):
    return {
        path.relative_to(directory).as_posix() for path in directory.rglob("*") if path.is_file()
    }


def test_source_distribution_includes_tests_and_excludes_caches(source):
    files = list_files(source)
    assert {"LICENSE", "CITATION.cff", "tests/support.py", "docs/api.md", ".ci/run"} <= files
    assert not [name for name in files if re.search(r"__pycache__|_cache/|\.venv|^build/", name)]


def test_wheel_contains_exactly_the_package(source, tmp_path):
    (wheel,) = WheelBuilder(str(source)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive_file:
        names = {name for name in archive_file.namelist() if ".dist-info/" not in name}
    assert names == {f"faircut/{name}" for name in list_files(PACKAGE) if "__pycache__" not in name}
    assert {"faircut/py.typed", "faircut/report/page.html"} <= names


def test_dependencies_equal_imports():
    modules = set()
    for path in PACKAGE.rglob("*.py"):
        if not {"dask", "cuda"} & set(path.parts):  # those have extras
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import):
                    modules.update(alias.name for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and not node.level:
                    modules.add(node.module)
    third_party = {name.partition(".")[0] for name in modules} - {
        "faircut",
        *sys.stdlib_module_names,
    }
    distributions = packages_distributions()
    required = [Requirement(line) for line in PROJECT["dependencies"]]
    assert {canonicalize_name(distributions[name][0]) for name in third_party} == {
        r.name for r in required
    }
    assert all(">=" in str(requirement.specifier) for requirement in required)


def test_missing_extra_reports_install_command():
    code = "import sys; sys.modules['dask'] = None; import faircut; faircut.sharded_graph"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[dask]"' in process.stderr.splitlines()[-1]


def test_version_is_consistent():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert citation["version"] == faircut.__version__
    assert f"\n## {faircut.__version__}" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
