"""The cache stays where users already have it."""

from safety_factory.core.io.cache import cache_folder


def test_the_cache_folder_follows_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "xdg"))
    monkeypatch.setenv("SAFETY_FACTORY_CACHE", "mine")
    assert cache_folder("a") == tmp_path / "mine/a"
    monkeypatch.delenv("SAFETY_FACTORY_CACHE")
    assert cache_folder("a") == tmp_path / "xdg/safety-factory/a"
    monkeypatch.delenv("XDG_CACHE_HOME")
    assert cache_folder("a") == tmp_path / ".cache/safety-factory/a"
