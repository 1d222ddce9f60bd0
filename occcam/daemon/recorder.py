"""Frames in; events and the log out."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext, suppress

from occcam.core import names, paths
from occcam.core.results import Face, Frame
from occcam.core.settings import Settings
from occcam.daemon.analyst import Analyst
from occcam.daemon.lifetime import Lifetime
from occcam.presence import Event, Presence, Update
from occcam.store import LogWriter, Store

LAST_WAIT = 0.5
"""Seconds for a locked database at the end, after which the rest of the log becomes a backlog."""

logger = logging.getLogger(__name__)


class Recorder:
    def __init__(self, store: Store, settings: Settings, *, live: bool, frames: bool) -> None:
        self.analyst, self._frames = Analyst(store, settings, live=live), frames
        self._people = people = self.analyst.people
        if not people:
            logger.warning("nobody is enrolled, so nobody is named; run `occcam enroll NAME`")
        elif settings.owner and all(names.key(settings.owner) != names.key(p.name) for p in people):
            logger.warning("the owner is not enrolled, so `away` never fires; see `occcam list`")
        self.log = LogWriter(store, retention_days=settings.retention_days)
        self.presence = Presence(
            people,
            self.log.next_visit,
            owner=settings.owner,
            away_after=settings.away_after,
            leave_after=settings.leave_after,
        )
        self.time = 0.0
        """Of the last thing recorded."""

    def see(self, frame: Frame, time: float) -> tuple[list[Face], list[Event]]:
        _, faces, subjects = self.analyst.analyse(frame)
        self._know_people()
        events = self._keep(time, self.presence.observe(time, subjects))
        if self._frames:
            events.insert(0, Event("frame", time, {"faces": [face.as_json() for face in faces]}))
        return faces, events

    def blind(self, time: float, state: str) -> None:
        self.analyst.refresh()
        self._know_people()
        self._keep(time, self.presence.blind(time, state))

    def finish(self) -> list[Event]:
        return self._keep(self.time, self.presence.close(self.time))

    def _keep(self, time: float, update: Update) -> list[Event]:
        self.time = time
        if update.changes:
            self.log.write(update.changes)
        return update.events

    def _know_people(self) -> None:
        if self._people is not self.analyst.people:
            self._people = self.analyst.people
            self.presence.know(self._people)


@contextmanager
def recording(
    settings: Settings,
    lifetime: Lifetime,
    tell: Callable[[Event], None],
    *,
    live: bool,
    frames: bool,
) -> Iterator[Recorder]:
    """However the block ends, the open visits are stored, and then told of as `left`."""
    with Store(paths.database()) as store:
        recorder = Recorder(store, settings, live=live, frames=frames)
        with closing(recorder.analyst):
            try:
                yield recorder
            finally:
                events = recorder.finish()
                lifetime.extend()
                recorder.log.close(LAST_WAIT)
            with suppress(OSError) if live else nullcontext():  # its terminal may be gone
                for event in events:
                    tell(event)
