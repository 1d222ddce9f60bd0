"""`run`, on a file or on a live source."""

import logging
from collections.abc import Callable, Iterable
from contextlib import closing
from pathlib import Path

from occcam.capture.faults import Busy, Dark, Lost
from occcam.capture.live import Live
from occcam.capture.sources import open_clip
from occcam.core.results import Frame
from occcam.core.settings import Settings
from occcam.daemon.hooks import Hooks
from occcam.daemon.lifetime import Lifetime
from occcam.daemon.loop import Daemon
from occcam.daemon.recorder import recording
from occcam.daemon.server import sole_daemon
from occcam.presence import Event

LOCKING_EVENTS = ("away", "back", "left")
"""Their hooks may lock or unlock the screen, which a recording must never do."""

logger = logging.getLogger(__name__)


def run_on_file(
    path: Path,
    settings: Settings,
    lifetime: Lifetime,
    tell: Callable[[Event], None],
    progress: Callable[..., Iterable[Frame]],
    *,
    frames: bool,
) -> None:
    commands = {kind: hook for kind, hook in settings.hooks.items() if kind not in LOCKING_EVENTS}
    with open_clip(path) as clip, closing(Hooks(commands, settings.hook_timeout)) as hooks:

        def announce(event: Event) -> None:
            hooks.fire(event.as_json())
            tell(event)

        with recording(settings, lifetime, announce, live=False, frames=frames) as recorder:
            lifetime.ready()
            for frame in progress(clip, total=clip.count):
                for event in recorder.see(frame, frame.time)[1]:
                    announce(event)
                lifetime.beat()
                if lifetime.ending:
                    break
        hooks.wait(give_up=lambda: lifetime.ending)


def run_live(
    source: str | None,
    settings: Settings,
    lifetime: Lifetime,
    tell: Callable[[Event], None],
    *,
    frames: bool,
) -> None:
    camera = Live(source, settings.camera_size_wh, share=True)
    with sole_daemon() as socket_path:
        try:
            camera.first()
            mode = f", {camera.origin.mode}" if camera.origin.mode else ""
            logger.info("watching %s%s", camera.origin.name, mode)
        except (Busy, Dark):
            pass
        except Lost:
            if not lifetime.is_service:
                raise
        # The visits that a stop ends run no hooks: nobody was seen to leave.
        with (
            recording(settings, lifetime, tell, live=True, frames=frames) as recorder,
            closing(Hooks(settings.hooks, settings.hook_timeout)) as hooks,
        ):
            Daemon(camera, recorder, hooks, lifetime, tell, socket_path).run()
