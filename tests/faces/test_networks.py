import cv2
import numpy as np
from support import portrait, scene

from occcam.faces.networks import Segmenter


def test_the_segmenter_tells_a_person_from_an_empty_room():
    segmenter = Segmenter()
    person, nobody = (
        segmenter(cv2.resize(pixels, Segmenter.size_wh))
        for pixels in (scene((portrait("grace"), 320, 260, 0.8, 0)), scene())
    )
    assert (person.shape, person.dtype) == ((144, 256), np.float32)
    assert person[60, 128] > 0.9 > 0.1 > person[10, 10]
    assert nobody.max() < 0.5
