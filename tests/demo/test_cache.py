import pytest

from blogroll.demo import cache


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/models").mkdir(parents=True)
    (tmp_path / "home/models/active").write_text("one")
    return tmp_path / "home"


def test_only_the_last_demo_is_kept(home, tmp_path):
    first, second = (tmp_path / "cache" / cache.archive_for(seed).name for seed in (0, 1))
    cache.keep(home, first)
    cache.keep(home, second)
    assert list(second.parent.iterdir()) == [second]
    assert not cache.restore(first, tmp_path / "copy")
    assert cache.restore(second, tmp_path / "copy")
    assert (tmp_path / "copy/models/active").read_text() == "one"


def test_a_cut_archive_or_an_unusable_folder_means_training_again(home, tmp_path):
    archive = tmp_path / "demo-0.zip"
    cache.keep(home, archive)
    archive.write_bytes(archive.read_bytes()[:-30])
    assert not cache.restore(archive, tmp_path / "copy")
    cache.keep(home, archive / "demo-0.zip")
    assert not cache.restore(archive / "demo-0.zip", tmp_path / "copy")
