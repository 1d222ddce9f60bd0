"""Check that the daemon's memory, threads and descriptors stay flat over a long, rough run.

    python benchmarks/soak.py [--frames 100000] [--reconnections 200]

The real daemon watches a loopback camera. At each reconnection the scene or its size changes,
a hook runs, and the client that takes frames is replaced. Exits 1 if anything grew.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from rich.progress import track

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from camera_server import CameraServer, filmed
from daemon_process import daemon, enroll, eventually
from support import portrait, scene

from occcam.control import client, frames
from occcam.core import settings

TENTHS = 10


class Usage(NamedTuple):
    megabytes: float
    threads: float
    descriptors: float


# The first time that the loop and the log use the database at once, a second connection opens.
ALLOWED_GROWTH = Usage(megabytes=10, threads=1, descriptors=2)


def usage_of(pid: int) -> Usage:
    process = Path(f"/proc/{pid}")
    pages = int((process / "statm").read_text().split()[1])
    counts = (len(list((process / folder).iterdir())) for folder in ("task", "fd"))
    return Usage(pages * os.sysconf("SC_PAGESIZE") / 2**20, *counts)


def take_frames(count: int) -> None:
    with client.request("frames") as stream:
        while count:
            if "faces" in (message := client.reply(stream)):
                frames.unpack(message, stream)
                count -= 1


def soak(frames_each: int, reconnections: int) -> list[Usage]:
    """The usage after each reconnection and its frames."""
    grace, stranger = portrait("grace"), portrait("eileen")
    scenes = [
        filmed(scene((grace, 320, 250, 0.7, 0))),
        filmed(scene((grace, 200, 250, 0.6, 5), (stranger, 580, 300, 0.6, 0), size_wh=(800, 600))),
        filmed(scene()),
        filmed(scene((stranger, 320, 180, 0.6, 0), size_wh=(640, 360))),
    ]
    enroll()
    settings.change(owner="Grace", leave_after=1, away_after=1, hooks={"camera-back": ["true"]})

    samples = []
    with CameraServer(scene(), rate=400) as camera, daemon(camera.url) as run:
        run.reaches("watching")
        for turn in track(range(reconnections), "Soaking", transient=True):
            camera.jpegs, connections = scenes[turn % len(scenes)], camera.connections
            camera.drop()
            eventually(lambda before=connections: camera.connections > before)
            take_frames(frames_each)
            samples.append(usage_of(run.process.pid))
        assert len(run.events("camera-back")) >= reconnections
        assert run.stop() == 0, run.complaints
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=100_000)
    parser.add_argument("--reconnections", type=int, default=200)
    options = parser.parse_args()
    if options.reconnections < TENTHS:
        parser.error(f"--reconnections must be at least {TENTHS}")
    frames_each = -(-options.frames // options.reconnections)
    with tempfile.TemporaryDirectory() as home:
        for variable in ("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"):
            os.environ[variable] = home
        samples = soak(frames_each, options.reconnections)

    print("| Frames | Reconnections | Memory, MB | Threads | Descriptors |\n|---|---|---|---|---|")
    rows = []
    for tenth in range(TENTHS):
        start, end = (len(samples) * step // TENTHS for step in (tenth, tenth + 1))
        rows.append(Usage(*map(statistics.median, zip(*samples[start:end], strict=True))))
        print(f"| {end * frames_each:,} | {end} |", *(f"{value:.0f} |" for value in rows[-1]))
    # The first fifth is warming up.
    growth = zip(Usage._fields, rows[2], rows[-1], ALLOWED_GROWTH, strict=True)
    if grown := [name for name, early, late, allowed in growth if late - early > allowed]:
        sys.exit(f"Grew: {', '.join(grown)}")
    print("Flat.")


if __name__ == "__main__":
    main()
