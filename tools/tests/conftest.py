import pytest


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    """The test runs in it, so what a command saves goes nowhere else."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
