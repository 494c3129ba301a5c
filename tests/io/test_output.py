import pytest

from geoclust import InputError
from geoclust.io import check_outputs
from geoclust.io.output import write_table


def test_no_name_of_an_input_is_written_over(saved, tmp_path):
    data = saved("x\n1\n")
    (tmp_path / "soft.csv").symlink_to(data)
    (tmp_path / "hard.csv").hardlink_to(data)
    for name in ("points.csv", "soft.csv", "hard.csv", f"../{tmp_path.name}/points.csv"):
        with pytest.raises(InputError, match="is an input"):
            check_outputs([tmp_path / name], [data])


@pytest.mark.parametrize(
    ("names", "message"),
    [(["a.csv", "./a.csv"], "Two results"), (["no/a.csv"], "does not exist"), (["."], "a folder")],
)
def test_outputs_that_cannot_be_written_are_refused(tmp_path, names, message):
    with pytest.raises(InputError, match=message):
        check_outputs([tmp_path / name for name in names], [])


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(saved, tmp_path):
    def rows():
        yield ["a", 1]
        raise KeyboardInterrupt

    old = saved("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(old, ["id", "label"], rows())
    assert list(tmp_path.iterdir()) == [old]
    assert old.read_text() == "old"


def test_a_replaced_file_keeps_its_permissions(saved):
    path = saved("old")
    path.chmod(0o600)
    write_table(path, ["id"], [])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("id\n", 0o600)


def test_text_that_a_spreadsheet_would_run_stays_text(tmp_path):
    write_table(tmp_path / "a.csv", ["=h"], [["=1+1"], ["@a"], ["+a"], ["-a"], ["-1"], [-2.5]])
    written = (tmp_path / "a.csv").read_text().split()
    assert written == ["'=h", "'=1+1", "'@a", "'+a", "'-a", "-1", "-2.5"]
