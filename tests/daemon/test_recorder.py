"""The recorder on a real store and recogniser, with the frames' times in the test's hands."""

from itertools import count

from daemon_process import at_desk, enroll, eventually
from support import scene

from occcam.core import settings
from occcam.core.results import Frame
from occcam.daemon.recorder import recording
from occcam.store import corrections, open_store


def test_the_lock_follows_an_owner_who_is_merged_into_another_name():
    enroll("Grace")
    enroll("Eileen", "eileen")
    settings.change(owner="Grace", away_after=3)
    times = count(1000, 0.25)
    options = {"checkpoint": None, "logged": False, "frames": False}
    with open_store() as store, recording(store, settings.load(), print, **options) as recorder:

        def locks_after_a_visit():
            events = []
            for pixels in [at_desk("eileen")] * 8 + [scene()] * 24:
                events += recorder.see(Frame(pixels, now := next(times)), now)[1]
            return [event.details["name"] for event in events if event.kind == "away"]

        corrections.merge(store, store.person("Grace"), store.person("Eileen"))
        eventually(
            lambda: recorder.blind(next(times), "paused") or len(recorder.analyst.people) == 1
        )
        settings.follow_rename("Grace", "Eileen")
        assert eventually(locks_after_a_visit, patience=30) == ["Eileen"]
