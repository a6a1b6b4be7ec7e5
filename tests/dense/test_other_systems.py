"""What Windows and macOS need of the vectors' files and libraries, as far as Linux can show it."""

import sys
from pathlib import Path

import faiss
import numpy as np
import pytest

from linking import openmp
from linking.dense.state import read_note, write_note
from linking.dense.store import VectorStore

VECTORS = np.eye(4, dtype=np.float32)


def add(store, number):
    store.table.put([number], [number], VECTORS[number : number + 1])
    store.reindex()


def test_faiss_is_never_given_a_path(tmp_path, monkeypatch):
    given = []
    for name in ("read_index", "write_index"):
        real = getattr(faiss, name)
        monkeypatch.setattr(faiss, name, lambda *a, real=real: given.extend(a) or real(*a))
    add(VectorStore(tmp_path / "Niccolò", 4), 1)
    assert VectorStore(tmp_path / "Niccolò", 4).search(VECTORS[1:2], 1) == [{1: 1.0}]
    assert given and not any(isinstance(value, str | bytes | Path) for value in given)


def test_an_index_that_is_mapped_is_neither_replaced_nor_missed(tmp_path, monkeypatch):
    writer, reader = VectorStore(tmp_path, 4), VectorStore(tmp_path, 4)
    add(writer, 1)
    reader.search(VECTORS[1:2], 1)
    (mapped,) = tmp_path.glob("*.faiss")

    def locked(change, affected):
        def guarded(*arguments, **options):
            if Path(arguments[affected]) == mapped:
                raise PermissionError("The file is mapped by another process.")
            return change(*arguments, **options)

        return guarded

    with monkeypatch.context() as windows:
        windows.setattr(Path, "replace", locked(Path.replace, 1))
        windows.setattr(Path, "unlink", locked(Path.unlink, 0))
        add(writer, 2)
        assert reader.search(VECTORS[2:3], 1) == [{2: 1.0}] and not reader._recent.ntotal
    add(writer, 3)
    assert len(list(tmp_path.glob("*.faiss"))) == 1


def test_on_windows_a_reader_only_delays_a_replacement(tmp_path, monkeypatch):
    refusals, real = [PermissionError()] * 2, Path.replace

    def replace(draft, path):
        if refusals:
            raise refusals.pop()
        return real(draft, path)

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(sys, "platform", "win32")
    write_note(tmp_path / "note.json", serial=1)
    assert read_note(tmp_path / "note.json") == {"serial": 1}


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    """The three packages' runtimes, where their wheels for macOS put them."""
    paths = []
    for package, folder in (("torch", "lib"), ("faiss", ".dylibs"), ("sklearn", ".dylibs")):
        (tmp_path / package / folder).mkdir(parents=True)
        (tmp_path / package / "__init__.py").write_text("raise ImportError('too early')")
        paths.append(tmp_path / package / folder / "libomp.dylib")
        paths[-1].write_text(package)
        monkeypatch.delitem(sys.modules, package, raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "platform", "darwin")
    return paths


def test_on_macos_three_runtimes_become_one_and_stay_so(wheels):
    openmp.share_runtime()
    assert {path.resolve() for path in wheels} == {wheels[0]}
    wheels[1].unlink()
    wheels[1].write_text("an upgrade of faiss")
    openmp.share_runtime()
    assert [path.read_text() for path in wheels] == ["torch"] * 3


def test_without_torchs_own_runtime_nothing_changes(wheels):
    wheels[0].unlink()
    openmp.share_runtime()
    assert wheels[1].read_text() == "faiss"
