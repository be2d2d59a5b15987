"""What commands do to the state folder."""

# ruff: noqa: F811  (fixtures are imported)

from filterd.learning import bell
from tests.postgres import PASSWORD, postgres  # noqa: F401


def test_forget_names_the_database_and_deletes_the_copy_of_an_import(install, postgres):
    site = install(state="state", database=postgres.new_database())
    (copy := site.folder / "state/import-1/folder/cur").mkdir(parents=True)
    (copy / "1").write_text("From: kim@example.org")
    said = site.run("forget", "kim@example.org").stdout
    assert f"Database: postgresql://127.0.0.1:{postgres.port}/site" in said
    assert PASSWORD not in said
    assert not list(site.folder.glob("state/import-*"))


def test_a_newer_snapshot_stops_the_start(install):
    site = install(state="state")
    (site.folder / "state").mkdir()
    (site.folder / "state/model.snapshot").write_bytes(b"filterd\0\x63")
    assert "made by a newer filterd" in site.run("serve", check=False).stderr


def test_the_bell_is_never_rung_through_a_link(tmp_path):
    (tmp_path / "other").write_text("whole")
    (tmp_path / "learner.bell").symlink_to("other")
    bell.ring(tmp_path)
    assert (tmp_path / "other").read_text() == "whole"
