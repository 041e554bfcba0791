import threading
import time
from contextlib import closing

from blogroll.storage.database import Database
from blogroll.storage.history import change_after, has_been_through, keep_for_model


def test_a_database_has_been_through_its_own_changes_alone(site):
    changes = []
    for id in "abc":
        site.put("users", id)
        changes.append(site.change)
    assert changes == sorted(set(changes))
    with site.database.read() as connection:
        assert all(has_been_through(connection, change) for change in (0, *changes))
        assert not has_been_through(connection, changes[1] - 1)


def test_changes_rise_and_differ_even_if_the_clock_was_set_back():
    future = time.time_ns() + 10**18
    following = {change_after(future) for _ in range(10)}
    assert min(following) > future
    assert len(following) > 1


def test_a_trainer_waits_for_an_import_to_end(site, settings):
    with closing(Database.open(settings, busy_seconds=0.02)) as impatient:
        trainer = threading.Thread(target=keep_for_model, args=(impatient, 0))
        with site.database.write():
            trainer.start()
            trainer.join(0.2)
            assert trainer.is_alive()
        trainer.join()
    assert site.rows("SELECT change FROM history WHERE trained") == {(0,)}
