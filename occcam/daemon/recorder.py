"""Frames in; events and the log out."""

import itertools
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from time import monotonic

from occcam.core import names
from occcam.core.errors import OcccamError
from occcam.core.events import Event, Kind, Update
from occcam.core.results import Analysis, Frame
from occcam.core.settings import Settings, load
from occcam.daemon.analyst import Analyst
from occcam.daemon.checkpoint import CheckpointFile
from occcam.presence import Presence
from occcam.store import LogWriter, Store

LAST_WAIT_S = 0.5
"""How long a stop waits for a locked database. The rest of the log then becomes a backlog."""
OWNER_CHECK_S = 2.0
"""How often the `owner` setting is read again while nobody of that name is enrolled."""

logger = logging.getLogger(__name__)


class Recorder:
    """Passes each frame through the analyst and `presence`, and writes the log."""

    def __init__(
        self,
        analyst: Analyst,
        settings: Settings,
        log: LogWriter | None,
        checkpoint: CheckpointFile | None,
        *,
        frames: bool,
    ) -> None:
        self.analyst, self._log, self._checkpoint = analyst, log, checkpoint
        self._frame_indices = itertools.count() if frames else None
        self._people = people = analyst.people
        self._owner, self._owner_check_at = settings.owner, 0.0
        if not people:
            logger.warning("nobody is enrolled, so nobody is named; run `occcam enroll NAME`")
        elif self._owner_is_missing():
            logger.warning("the owner is not enrolled, so `away` never fires; see `occcam list`")
        self.presence = Presence(
            people,
            log.next_visit if log else itertools.count(1).__next__,
            owner=settings.owner,
            away_after=settings.away_after,
            leave_after=settings.leave_after,
            checkpoint=checkpoint.saved if checkpoint else None,
        )
        self.time = 0.0
        """The time of the last call to `see` or `blind`."""

    def see(self, frame: Frame, time: float) -> tuple[Analysis, list[Event]]:
        """Analyse a frame, and log it as seen at `time`."""
        analysis = self.analyst.analyse(frame)
        self._know_people()
        events = self._keep(
            time, self.presence.observe(time, analysis.subjects, analysis.frame.size_wh)
        )
        if self._frame_indices:
            faces = [face.as_json() for face in analysis.faces]
            details = {"index": next(self._frame_indices), "faces": faces}
            events.insert(0, Event(Kind.FRAME, time, details))
        return analysis, events

    def blind(self, time: float, state: str) -> list[Event]:
        """Log that there is no picture at `time`, because of `state`."""
        self.analyst.refresh()
        self._know_people()
        return self._keep(time, self.presence.blind(time, state))

    def finish(self) -> list[Event]:
        """End the open visits. The countdown to the lock stays as it is, for a restart."""
        self._checkpoint = None
        return self._keep(self.time, self.presence.close(self.time))

    def _keep(self, time: float, update: Update) -> list[Event]:
        self.time = time
        if self._log and update.changes:
            self._log.write(update.changes)
        if self._checkpoint:
            self._checkpoint.keep(self.presence.checkpoint)
        return update.events

    def _know_people(self) -> None:
        if self._people is not self.analyst.people:
            self._people = self.analyst.people
            self.presence.know(self._people)
            self._owner_check_at = 0.0
        if monotonic() >= self._owner_check_at:
            self._follow_owner()

    def _follow_owner(self) -> None:
        """A merge erases the owner's name, and changes the setting a moment before or after."""
        if not self._owner_is_missing():
            self._owner_check_at = math.inf
            return
        self._owner_check_at = monotonic() + OWNER_CHECK_S
        with suppress(OcccamError):
            if (owner := load().owner) not in (None, self._owner):
                self._owner = owner
                self.presence.know(self._people, owner)

    def _owner_is_missing(self) -> bool:
        enrolled = (names.key(person.name) for person in self._people)
        return self._owner is not None and names.key(self._owner) not in enrolled


@contextmanager
def recording(
    store: Store,
    settings: Settings,
    tell: Callable[[Event], None],
    *,
    checkpoint: Path | None,
    logged: bool,
    frames: bool,
) -> Iterator[Recorder]:
    """However the block ends, the open visits are stored, and then told of as `left`.

    Only a live source has a `checkpoint`.
    """
    live = checkpoint is not None
    with closing(Analyst(store, settings, live=live)) as analyst:
        retention = settings.retention_days
        log = LogWriter(store, retention_days=retention, recording=not live) if logged else None
        kept = CheckpointFile(checkpoint) if checkpoint else None
        recorder = Recorder(analyst, settings, log, kept, frames=frames)
        try:
            yield recorder
        finally:
            events = recorder.finish()
            if log:
                log.close(LAST_WAIT_S)
        for event in events:
            tell(event)
