from geoclust.kernels import cache
from geoclust.symbolic import store


def test_an_edit_at_any_depth_outdates_a_derivation(tmp_path, monkeypatch):
    (deep := tmp_path / "geodesics" / "solver" / "flow.py").parent.mkdir(parents=True)
    monkeypatch.setattr(store, "_PACKAGE", tmp_path)
    monkeypatch.setenv("GEOCLUST_CACHE_DIR", str(tmp_path / "cache"))
    found = []
    for attempt, text in enumerate(["old", "old", "new"]):
        deep.write_text(text)
        for cached in (store._sources, cache.file_digest):
            cached.cache_clear()
        found.append(store.remembered("key", lambda n=attempt: n, "geoclust.geodesics.charts"))
    assert found == [0, 0, 2]
