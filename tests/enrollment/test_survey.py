import cv2
import pytest
from support import portrait, scene

from occcam.core.errors import OcccamError
from occcam.enrollment.survey import AHEAD, survey
from occcam.faces.finder import Finder


def test_pictures_and_their_faults_come_in_order_and_only_a_few_are_read_ahead(tmp_path):
    cv2.imwrite(str(tmp_path / "face.png"), portrait("grace"))
    cv2.imwrite(str(tmp_path / "room.png"), scene())
    waiting = [tmp_path / name for name in ("face.png", "gone.png", "room.png", "face.png")] * 2
    surveys = survey((waiting.pop(0) for _ in range(8)), Finder(), lambda *both: both)
    assert len(next(surveys).result()[1]) == 1
    assert len(waiting) == 7 - AHEAD
    with pytest.raises(OcccamError, match=r"gone\.png"):
        next(surveys).result()
    assert [len(each.result()[1]) for each in surveys if not each.exception()] == [0, 1, 1, 0, 1]
