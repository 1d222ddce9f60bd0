"""Commands that take frames from the daemon, or from a camera of their own."""

import pytest
from daemon_process import daemon, enroll, eventually
from support import occcam

from occcam.control import client
from occcam.core.errors import OcccamError
from occcam.daemon import feed as feed_module
from occcam.daemon.feed import open_feed


def test_commands_share_the_daemons_frames_and_it_learns_of_new_people(camera):
    with daemon(camera.url) as run:
        assert run.next("arrived")["name"] is None
        occcam("enroll", "Grace")
        assert run.next("identified")["name"] == "Grace"
        with open_feed(camera.url) as feed:
            occcam("rename", "Grace", "Amazing Grace")
            run.until(lambda: client.status()["present"] == ["Amazing Grace"])
            results = iter(feed)
            eventually(lambda: [face.name for face in next(results)[1]] == ["Amazing Grace"])
            assert feed.recognizer.gallery.aligned("Amazing Grace") is not None
            assert (feed.live, feed.trouble, len(camera.viewers)) == (True, None, 1)
            camera.unplugged = True
            frame, faces = eventually(lambda: (result := next(results)) and feed.trouble and result)
            assert not faces and frame.pixels.shape == (480, 640, 3)
            camera.unplugged = False
            eventually(lambda: next(results)[1] and not feed.trouble)
            assert run.stop() == 0
            with pytest.raises(OcccamError, match="not running"):
                list(results)


def test_a_feed_of_its_own_camera_gives_up_when_that_stays_lost(camera, monkeypatch):
    enroll()
    with open_feed(camera.url) as feed:
        results = iter(feed)
        eventually(lambda: [face.name for face in next(results)[1]] == ["Grace"])
        monkeypatch.setattr(feed_module, "GIVE_UP_S", 0.5)
        next(results)
        camera.unplugged = True
        with pytest.raises(OcccamError, match="check the camera"):
            list(results)
