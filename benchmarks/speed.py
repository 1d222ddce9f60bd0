"""Print the tables of docs/speed.md. It needs ffmpeg, and a display or xvfb-run.

    xvfb-run -a python benchmarks/speed.py DATA [clips] [live] [galleries] [commands] [training]

DATA is the folder that docs/accuracy.md describes. Run nothing else meanwhile.
"""

import argparse
import itertools
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import cv2
import numpy as np
from camera_server import CameraServer, filmed, with_length
from daemon_process import daemon
from support import OCCCAM, scene
from tables import percent, print_table

from occcam.capture.clips import Clip
from occcam.core import paths
from occcam.daemon.feed import open_feed
from occcam.overlay.canvas import Overlay
from occcam.overlay.window import Window
from occcam.training.occluders import dress

FRAMES, START_UP_FRAMES, REPEATS = 2100, 10, 2
PEER_FRAMES = 260  # every frame costs the every-frame peer the same
LIVE_SECONDS = 15


class Cost(NamedTuple):
    cpu: float
    wall: float
    output: str


def cost(*command, repeats=1):
    """The quickest of some runs."""
    runs = []
    for _ in range(repeats):
        before, start = os.times(), time.monotonic()
        done = subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True)
        runs.append(
            Cost(sum(os.times()[2:4]) - sum(before[2:4]), time.monotonic() - start, done.stdout)
        )
    return min(runs)


def peak_megabytes(*command):
    """Through a small parent, since a child's peak starts from its parent's size."""
    report = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True);"
        "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(cost(sys.executable, "-c", report, *command).output.split()[-1]) / 1024


@contextmanager
def new_home(data, *, verifier):
    with tempfile.TemporaryDirectory() as home:
        folders = dict.fromkeys(("XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"), home)
        with patch.dict(os.environ, folders):
            if verifier:
                cost(OCCCAM, "verifier", "install", "--from", data / "models")
            yield Path(home)


def to_and_fro(path, size_wh=None):
    frames = [cv2.resize(each.pixels, size_wh) if size_wh else each.pixels for each in Clip(path)]
    return frames + frames[::-1]


def at_desk(picture, *, restless, size_wh=(640, 480)):
    """Twenty seconds of a portrait that sways; if restless it tilts, and a hand comes and goes."""
    handed = [dress(picture, "hand", seed) for seed in range(4)]
    zoom = size_wh[1] / 480
    for index in range(600):
        phase = 2 * np.pi * index / 600
        shown = handed[index // 150] if restless and index % 150 > 90 else picture
        tilt = (22 if restless else 2) * np.sin(5 * phase)
        x, y = size_wh[0] / 2 + zoom * 2 * tilt, zoom * (260 + 4 * np.sin(7 * phase))
        yield scene((shown, x, y, 0.8 * zoom, tilt), size_wh=size_wh)


def encoded(path, frames, count, rate=30):
    height, width = frames[0].shape[:2]
    raw = f"-f rawvideo -pix_fmt bgr24 -s {width}x{height} -r {rate} -i -"
    h264 = "-vf noise=alls=3:allf=t -c:v libx264 -preset veryfast -pix_fmt yuv420p"
    with subprocess.Popen(
        ["ffmpeg", "-v", "error", *raw.split(), *h264.split(), path], stdin=subprocess.PIPE
    ) as ffmpeg:
        for frame in itertools.islice(itertools.cycle(frames), count):
            ffmpeg.stdin.write(frame.tobytes())
    return path


def per_frame(command, short, long, frames=FRAMES):
    """Milliseconds of CPU, with start-up taken off."""
    start_up, whole = (cost(*command(clip)).cpu for clip in (short, long))
    return 1000 * (whole - start_up) / (frames - START_UP_FRAMES)


def peer(data, interval):
    script = Path(__file__).with_name("peers.py")
    return lambda clip: (sys.executable, script, data / "models", clip, interval)


def running(clip, *options):
    return OCCCAM, "run", "--source", clip, *options


def clips(data):
    video, selfies = data / "video", data / "eval/selfies"
    selfie, enrolled = (
        cv2.imread(str(selfies / "distance-3.jpg")),
        ("--image", selfies / "tilt-2.jpg"),
    )
    man, woman = (video / f"head-pose-face-detection-{each}.gif" for each in ("male", "female"))
    cases = {
        "Sitting still, 640x480": (partial(at_desk, selfie, restless=False), enrolled),
        **{
            f"Tilting, with a drawn hand, {width}x{height}": (
                partial(at_desk, selfie, restless=True, size_wh=(width, height)),
                enrolled,
            )
            for width, height in ((640, 480), (320, 240), (1280, 720), (1920, 1080))
        },
        "Signing, hand over the mouth, 640x480": (
            lambda: to_and_fro(video / "bird.mkv"),
            ("--source", video / "please.mkv"),
        ),
        "Signing, a cut every 2 s, 640x480": (
            lambda: [
                each.pixels
                for name in ("brother", "help", "no", "student")
                for each in Clip(video / f"{name}.mkv")
            ],
            ("--source", video / "again.mkv"),
        ),
        "Nodding and smiling, 1280x720": (lambda: to_and_fro(man, (1280, 720)), ("--source", man)),
        "Shaking the head, 640x360 at 12 fps": (
            lambda: to_and_fro(woman, (640, 360)),
            ("--source", woman),
            12,
        ),
    }
    for label, (make, source, *rate) in cases.items():
        with new_home(data, verifier=True) as home:
            cost(OCCCAM, "enroll", "Subject", *source)
            frames = list(make())
            short, some, long = (
                encoded(home / f"{count}.mp4", frames, count, *rate)
                for count in (START_UP_FRAMES, PEER_FRAMES, FRAMES)
            )
            # In turns, since a shared machine's speed drifts.
            rounds = [
                (
                    per_frame(peer(data, 0), short, some, PEER_FRAMES),
                    per_frame(running, short, long),
                    per_frame(peer(data, 1), short, long),
                )
                for _ in range(REPEATS)
            ]
            every, own, thrifty = np.mean(rounds, axis=0)
            events = map(json.loads, cost(*running(long, "--json", "--frames")).output.splitlines())
            named = [
                any(face["name"] for face in each["faces"]) for each in events if "faces" in each
            ]
            yield [
                label,
                f"{own:.2f}",
                f"{every:.1f}",
                f"{every / own:.1f}",
                f"{thrifty:.1f}",
                f"{thrifty / own:.1f}",
                percent(np.mean(named), 1),
            ]


def share_of_core(process):
    def used():
        tasks = Path(f"/proc/{process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    time.sleep(4)
    before = used()
    time.sleep(LIVE_SECONDS)
    return f"{100 * (used() - before) / LIVE_SECONDS:.1f}% of a core"


def live(data):
    selfie = cv2.imread(str(data / "eval/selfies/distance-3.jpg"))
    sitting = [filmed(frame, 1)[0] for frame in at_desk(selfie, restless=False)]
    for verifier in (False, True):
        suffix = ", with the verifier" * verifier
        with new_home(data, verifier=verifier), CameraServer(scene()) as camera:
            cost(OCCCAM, "enroll", "Subject", "--image", data / "eval/selfies/tilt-2.jpg")
            with daemon(camera.url) as run:
                run.reaches("watching")
                yield [f"Empty room{suffix}", share_of_core(run.process)]
                camera.jpegs, start = sitting, time.monotonic()
                run.next("arrived")
                yield [
                    f"A newcomer is announced by name{suffix}",
                    f"{time.monotonic() - start:.2f} s",
                ]
                yield [f"One person at the desk{suffix}", share_of_core(run.process)]
                status = Path(f"/proc/{run.process.pid}/status").read_text()
                yield [
                    f"Resident memory{suffix}",
                    f"{int(status.split('VmRSS:')[1].split()[0]) / 1024:.0f} MB",
                ]
    with new_home(data, verifier=True):
        yield ["Camera to window, 720p, four faces", overlay(data)]


def overlay(data):
    """Each frame carries its number in its corner, which dates it."""
    files = sorted((data / "eval/caltech").glob("*-01.jpg"))[:4]
    for file in files:
        cost(OCCCAM, "enroll", file.stem, "--image", file)
    people, jpegs, sent, lags = [cv2.imread(str(file)) for file in files], {}, {}, []
    for index in range(30):
        sway = 8 * np.sin(2 * np.pi * index / 30)
        placed = (
            (each, 320 + 640 * (i % 2) + sway, 180 + 360 * (i // 2), 0.6, sway / 2)
            for i, each in enumerate(people)
        )
        frame = scene(*placed, size_wh=(1280, 720))
        frame[:16, :16] = 8 * index
        jpegs[cv2.imencode(".jpg", frame)[1].tobytes()] = index

    def stamped(jpeg):
        sent[jpegs[jpeg]] = time.monotonic()
        return with_length(jpeg)

    with CameraServer(scene()) as camera:
        camera.jpegs, camera.part, view = list(jpegs), stamped, None
        with Window("occcam") as window, open_feed(camera.url) as feed:
            for frame, faces in itertools.islice(feed, 30 * LIVE_SECONDS):
                view, index = (
                    view or Overlay(frame.pixels, feed.recognizer.gallery.aligned),
                    round(frame.pixels[8, 8, 1] / 8),
                )
                window.show(view.draw(frame.pixels, faces, ""))
                lags.append((time.monotonic(), time.monotonic() - sent[index], len(faces)))
    shown, lag, faces = np.array(lags[60:]).T
    assert np.median(faces) == 4
    rate = (len(shown) - 1) / np.ptp(shown)
    early, late = (1000 * np.percentile(half, 95) for half in np.array_split(lag, 2))
    return f"{rate:.1f} frames a second; 95% of lags under {early:.0f} ms, then {late:.0f} ms"


def galleries(data):
    studio = itertools.cycle(sorted((data / "train/london").resolve().glob("*.jpg")))
    frames = to_and_fro(data / "video/bird.mkv")
    for verifier in (False, True):
        with new_home(data, verifier=verifier) as home:
            cost(OCCCAM, "enroll", "Subject", "--source", data / "video/please.mkv")
            short, long = (encoded(home / f"{n}.mp4", frames, n) for n in (START_UP_FRAMES, FRAMES))
            alone = min(per_frame(running, short, long) for _ in range(REPEATS))
            for before, total in itertools.pairwise((1, 1000, 2000, 4000)):
                (folder := home / str(total)).mkdir()
                for number in range(before, total):
                    (folder / f"{number}.jpg").symlink_to(next(studio))
                seconds = cost(OCCCAM, "enroll", "--folder", folder, "--twin").wall
                each = min(per_frame(running, short, long) for _ in range(REPEATS))
                yield [
                    f"{total:,}{', with the verifier' * verifier}",
                    f"{(total - before) / seconds:.0f}",
                    f"{each / alone:.2f}",
                    f"{cost(*running(short), repeats=REPEATS).wall:.2f}",
                    f"{peak_megabytes(*running(short)):.0f}",
                ]


def commands(data):
    pictures = sorted((data / "eval/caltech").glob("*.jpg"))
    for verifier in (False, True):
        suffix = ", with the verifier" * verifier
        with new_home(data, verifier=verifier):
            cost(OCCCAM, "enroll", "Subject", "--source", data / "video/please.mkv")
            one, many = (
                cost(OCCCAM, "identify", *some, repeats=REPEATS).wall
                for some in (pictures[:1], pictures)
            )
            yield [f"`identify`, one picture{suffix}", f"{one:.2f} s"]
            yield [
                f"`identify`, more pictures{suffix}",
                f"{(len(pictures) - 1) / (many - one):.0f} a second",
            ]
    with new_home(data, verifier=False), CameraServer(scene()) as camera:
        cost(OCCCAM, "enroll", "Subject", "--image", pictures[0])
        store_a_million_sightings()
        with daemon(camera.url) as run:
            run.reaches("watching")
            for command in ("--help", "status", "list", "log --since 24h", "pause"):
                yield [
                    f"`{command}`, a million sightings stored",
                    f"{cost(OCCCAM, *command.split(), repeats=REPEATS).wall:.2f} s",
                ]
    yield [
        "`evaluate` on caltech",
        f"{cost(OCCCAM, 'evaluate', data / 'eval/caltech/manifest.csv').wall:.1f} s",
    ]


def training(data):
    manifests = (data / "train" / each / "manifest.csv" for each in ("london", "canada", "orl"))
    with new_home(data, verifier=True) as home:
        start = time.monotonic()
        peak = peak_megabytes(OCCCAM, "train", *manifests, "--verifier", "--output", home / "a.npz")
        yield [f"{(time.monotonic() - start) / 60:.1f}", f"{peak / 1024:.1f}"]


def store_a_million_sightings():
    """Twenty a visit, and a visit every half hour up to now."""
    starts = {visit: time.time() - 1800 * (50_001 - visit) for visit in range(1, 50_001)}
    mask = " ".join(["0" * 28] * 4)
    with closing(sqlite3.connect(paths.database())) as database, database:
        database.executemany(
            "INSERT INTO visits VALUES (?, 1, ?, ?)",
            ((visit, at, at + 600) for visit, at in starts.items()),
        )
        rows = ((visit, at + step, mask) for visit, at in starts.items() for step in range(20))
        database.executemany("INSERT INTO sightings VALUES (?, ?, 5, '', ?)", rows)


PARTS = {
    clips: [
        "Clip",
        "occcam, ms",
        "Peer, ms",
        "Ratio",
        "Thrifty peer, ms",
        "Ratio",
        "Frames named, %",
    ],
    live: ["Live", "Measured"],
    galleries: [
        "Enrolled",
        "`enroll --folder`, pictures a second",
        "A frame, against one enrolled",
        "Start-up, s",
        "Peak memory, MB",
    ],
    commands: ["Command", "Measured"],
    training: ["Minutes", "Peak memory, GB"],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*")
    options = parser.parse_args()
    for part, header in PARTS.items():
        if part.__name__ in options.parts or not options.parts:
            print_table(header, part(options.data))
