import pytest
from web.server_process import ServerProcess


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    process = ServerProcess(tmp_path_factory.mktemp("web"))
    yield process
    process.stop()
