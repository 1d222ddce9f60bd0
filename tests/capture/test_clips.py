import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pytest

from occcam.capture.clips import Clip
from occcam.capture.sources import canonical, is_live
from occcam.core.errors import OcccamError
from occcam.core.results import Box

PART = Box(200, 150, 400, 240)

pytestmark = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def film(path, *options, seconds=2, size="160x120"):
    ffmpeg("-f", "lavfi", "-i", f"testsrc=size={size}:rate=10:duration={seconds}", *options, path)
    return path


def first(path):
    return next(iter(Clip(path)))


def thumbnail(channels):
    return cv2.resize(channels, (40, 30), interpolation=cv2.INTER_AREA)


def apart(one, other):
    return cv2.absdiff(one, other).mean()


def times(path):
    stamps = np.array([frame.time for frame in Clip(path)])
    return stamps - stamps[0]


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.avi", "a.ts", "a.gif", "a.h264"])
def test_every_frame_comes_on_the_files_own_timeline(tmp_path, name):
    assert times(film(tmp_path / name)) == pytest.approx(np.arange(20) / 10, abs=0.002)


@pytest.mark.parametrize("name", ["12:30 Zoë %d.mp4", "rtsp:x.mp4", "wrong.avi"])
def test_a_name_is_only_a_name(tmp_path, name, monkeypatch):
    film(tmp_path / "a.mp4").rename(tmp_path / name)
    monkeypatch.chdir(tmp_path)
    assert not is_live(name)
    clip = Clip(Path(name))
    assert (len(list(clip)), clip.count, clip.rate) == (20, 20, 10)


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_phones_video_is_turned_as_a_player_turns_it(tmp_path, degrees):
    turned, upright = tmp_path / "turned.mp4", tmp_path / "upright.mp4"
    plain = film(tmp_path / "a.mp4", "-pix_fmt", "yuv420p", seconds=0.2, size="800x600")
    try:
        ffmpeg("-display_rotation", degrees, "-i", plain, "-c", "copy", turned)
    except subprocess.CalledProcessError:  # before FFmpeg 6
        ffmpeg("-i", plain, "-c", "copy", "-metadata:s:v", f"rotate={degrees}", turned)
    ffmpeg("-i", turned, upright)
    ours, theirs, unturned = map(first, (turned, upright, plain))
    assert ours.size_wh == theirs.size_wh
    assert apart(ours.resized(PART, (100, 60)), theirs.resized(PART, (100, 60))) < 3
    assert apart(ours.pixels, theirs.pixels) < 3
    assert not np.array_equal(ours.pixels, unturned.pixels)


@pytest.mark.parametrize(
    "options",
    [
        *(f"-pix_fmt {each}" for each in ("yuv420p", "yuvj422p", "yuv444p", "yuv420p10le")),
        "-pix_fmt yuv420p -vf scale=out_color_matrix=bt709 -colorspace bt709",
        "-pix_fmt yuv420p -vf scale=out_color_matrix=bt2020 -colorspace bt2020nc",
        "-pix_fmt yuv420p -c:v ffv1 -vf scale=out_range=pc -color_range pc",
        "-pix_fmt yuv420p -bsf:v h264_metadata=matrix_coefficients=8",
        "-c:v libx264rgb",
    ],
)
def test_colours_are_true_whole_and_resized(tmp_path, options):
    truth, frame = (
        first(film(tmp_path / name, *coding.split(), seconds=0.1, size="854x480"))
        for name, coding in (("true.mkv", "-c:v png"), ("a.mkv", options))
    )
    assert apart(frame.resized(PART, (100, 60)), truth.resized(PART, (100, 60))) < 2
    assert apart(thumbnail(frame.pixels), thumbnail(truth.pixels)) < 2


@pytest.mark.parametrize("sampling", [420, 422, 444])
@pytest.mark.parametrize("size", ["800x600", "601x501"])
def test_a_part_of_a_frame_is_cut_from_each_plane_alike(tmp_path, sampling, size):
    options = "-c:v", "ffv1", "-pix_fmt", f"yuv{sampling}p"
    frame = first(film(tmp_path / "a.mkv", *options, seconds=0.1, size=size))
    assert apart(frame.resized(PART, PART[2:]), frame.pixels[PART.slices()]) < 3


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_a_gap_in_a_variable_rate_file_is_kept(tmp_path, name):
    gap = "setpts='PTS+gte(N,10)*30/TB'"
    stamps = times(film(tmp_path / name, "-c:v", "libx264", "-vf", gap, "-vsync", "vfr"))
    assert np.sort(np.diff(stamps)) == pytest.approx([0.1] * 18 + [30.1], abs=0.002)


def test_frames_may_change_size_but_never_pass_the_limit(tmp_path):
    quickly = ["-c:v", "libx264", "-preset", "ultrafast", "-pix_fmt", "yuv420p"]
    small, huge, large = (
        film(tmp_path / f"{size}.ts", *quickly, seconds=seconds, size=size)
        for size, seconds in (("160x120", 9), ("8000x5000", 0.1), ("320x240", 2))
    )
    with pytest.raises(OcccamError, match="over 36 megapixels"):
        Clip(huge)
    joined = tmp_path / "joined.ts"
    joined.write_bytes(b"".join(part.read_bytes() for part in (small, huge, large)))
    assert {frame.size_wh for frame in Clip(joined)} == {(160, 120), (320, 240)}


def test_time_goes_on_where_stamps_start_again(tmp_path):
    joined = tmp_path / "joined.ts"
    joined.write_bytes(film(tmp_path / "a.ts").read_bytes() * 2)
    assert times(joined) == pytest.approx(np.arange(40) / 10, abs=0.002)


def test_time_goes_on_where_stamps_repeat(tmp_path):
    in_pairs = "setts=ts='floor(N/2)*200'"
    stamps = times(film(tmp_path / "a.mkv", "-c:v", "mjpeg", "-bsf:v", in_pairs))
    assert len(stamps) == 20
    assert (np.diff(stamps) >= 0).all()
    assert stamps[-1] == pytest.approx(1.8, abs=0.01)


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.gif"])
def test_a_cut_off_file_gives_what_it_has_without_noise(tmp_path, name, capfd, caplog):
    path = film(tmp_path / name, seconds=10)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert 20 < len(times(path)) < 100
    assert "cut off" in caplog.text or name == "a.gif"  # which does not state its length
    assert capfd.readouterr() == ("", "")


def test_damage_in_the_middle_does_not_end_a_file(tmp_path, capfd):
    path = film(tmp_path / "a.mp4", "-g", "10", seconds=10)
    data = bytearray(path.read_bytes())
    data[len(data) // 3 : len(data) // 3 + 3000] = bytes(3000)
    path.write_bytes(data)
    assert times(path)[-1] == pytest.approx(9.9, abs=0.5)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["a.ts", "a.mp4", "a.flv", "a.mkv"])
def test_any_damage_is_played_through_or_refused(tmp_path, name):
    path, rng, played = film(tmp_path / name, seconds=12), np.random.default_rng(0), 0
    whole = np.fromfile(path, np.uint8)
    for _ in range(60):
        damaged = whole.copy()
        damaged[rng.integers(len(whole), size=100)] = rng.integers(256, size=100)
        damaged.tofile(path)
        with suppress(OcccamError):
            stamps = times(path)
            assert (np.diff(stamps) >= 0).all()
            played += 1
    assert played > 5


def test_a_pipe_plays(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["cp", film(tmp_path / "a.mkv"), pipe]):
        assert len(times(pipe)) == 20


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mp4", b""),
        ("a.mp4", b"\0\0\0 ftypisom"),
        ("a.avi", b"junk" * 999),
        ("a.txt", b"Hi\n" * 999),
    ],
)
def test_what_is_no_video_is_refused_by_name(tmp_path, name, content, capfd):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OcccamError, match=f"{name} is not a video"):
        Clip(tmp_path / name)
    assert capfd.readouterr() == ("", "")


def test_a_missing_file_and_a_folder_say_so(tmp_path):
    with pytest.raises(OcccamError, match="No such file"):
        Clip(tmp_path / "gone.mp4")
    with pytest.raises(OcccamError, match="directory"):
        Clip(tmp_path)


def test_cameras_are_told_from_files_even_when_missing(tmp_path):
    (tmp_path / "link").symlink_to("/dev/video77")
    for source in (None, "0", "/dev/video77", "/dev/v4l/by-id/x", "RTSP://x", f"{tmp_path}/link"):
        assert is_live(source)
    for source in ("0.mp4", "./0", "/dev/shm/a.mp4", "x" * 5000):
        assert not is_live(source)
    assert canonical("77") == canonical(f"{tmp_path}/link")


@pytest.mark.parametrize(
    "name", ["a.mp4", "a.mkv", "a.avi", "a.ts", "a.gif", "a.h264", "joined.ts"]
)
def test_a_recording_ends_now_whatever_its_header_says(tmp_path, name):
    path = film(tmp_path / name, seconds=20, size="32x32")
    if name == "joined.ts":
        path.write_bytes(path.read_bytes() * 3)
    before = time.time()
    stamps = [frame.time for frame in Clip(path).in_the_past()]
    assert before - 1 < stamps[-1] <= time.time()
    assert stamps[-1] - stamps[0] == pytest.approx(len(stamps) / 10 - 0.1, abs=0.01)
    assert Clip(path).duration == pytest.approx(stamps[-1] - stamps[0] + 0.25, abs=0.26)
    assert next(Clip(path).in_the_past(1e9)).time == pytest.approx(1e9, abs=0.001)
    with pytest.raises(OcccamError, match="would end in the future"):
        Clip(path).in_the_past(time.time() - 5)


def test_a_pipe_never_runs_ahead_of_the_clock(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with subprocess.Popen(["cp", film(tmp_path / "a.mkv", seconds=0.5), pipe]):
        assert [frame.time <= time.time() for frame in Clip(pipe).in_the_past()] == [True] * 5


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.ts", "a.flv"])
def test_sound_that_outlasts_the_video_is_no_early_end(tmp_path, name, caplog):
    path = film(tmp_path / name, "-f", "lavfi", "-i", "sine=duration=12")
    assert len(times(path)) == 20 and Clip(path).duration < 2.5
    assert not caplog.text


def test_a_cut_off_file_with_sound_still_says_so(tmp_path, caplog):
    path = film(tmp_path / "a.mkv", "-f", "lavfi", "-i", "sine=duration=12", seconds=12)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    times(path)
    assert "cut off" in caplog.text


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_pixels_that_are_not_square_are_made_so(tmp_path, name):
    plain = film(tmp_path / "plain.mkv", "-pix_fmt", "yuv420p", seconds=0.1, size="800x600")
    ffmpeg("-i", plain, "-vf", "scale=400:600", tmp_path / name)
    ours, truth = first(tmp_path / name), first(plain)
    assert ours.size_wh == truth.size_wh
    assert apart(ours.pixels, truth.pixels) < 4
    assert apart(ours.resized(PART, PART[2:]), truth.pixels[PART.slices()]) < 5
