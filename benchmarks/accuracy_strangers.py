"""How often strangers are named where everyone is alike: in ancestry and sex, room or headwear."""

import re
from collections import defaultdict

import cv2
import numpy as np

from occcam.capture.clips import Clip
from occcam.capture.pictures import read_picture
from occcam.evaluation.manifest import held_out, read_manifest

SIZES = 1, 5, 40
"""People enrolled, or as many as the group has."""
_GALLERIES = 1500  # drawn for each group and size, shared among its pictures
_REPEAT = 0.6


def groups(data, embed):
    """Each group's label, and its pictures as (person, pixels). `embed` gives SFace's vector."""

    def pictures(name, wanted):
        entries = read_manifest(data / "eval" / name / "manifest.csv")
        return [(it.person, read_picture(it.path)) for it in entries if wanted(it)]

    fairface = defaultdict(list)
    for entry in filter(held_out, read_manifest(data / "train/fairface/manifest.csv")):
        fairface[entry.group].append(entry)
    for group, entries in sorted(fairface.items()):
        yield f"FairFace, {group.replace('_', ' ')}", _distinct(entries, embed)
    yield "Yale, a lamp overhead", pictures("yale-b", lambda it: it.path.stem.endswith("-a0-e45"))
    yield "CMU, one office", pictures("cmu", lambda it: it.condition != "sunglasses")
    yield "CMU, all in sunglasses", pictures("cmu", lambda it: it.condition == "sunglasses")
    yield "MFR2, all in masks", pictures("mfr2", lambda it: it.condition == "mask")
    office = read_manifest(data / "video/zju/manifest.csv")
    yield "ZJU, one office", [(it.person, next(iter(Clip(it.path))).pixels) for it in office]
    scarves = sorted(data.glob("cases/headscarf/*/*.jpg"))
    yield "Drawn headscarves", [(re.search(r"\d+", it.stem)[0], read_picture(it)) for it in scarves]


def _distinct(entries, embed):
    """FairFace holds some people twice, under two labels. Of two very alike, the first is kept."""
    kept, embeddings = [], []
    for entry in entries:
        pixels = cv2.copyMakeBorder(read_picture(entry.path), *[56] * 4, cv2.BORDER_REPLICATE)
        embedding = embed(pixels)
        if embedding is not None and all(embedding @ each < _REPEAT for each in embeddings):
            kept.append((entry.person, pixels))
            embeddings.append(embedding)
    return kept


def named_among(method, pictures):
    """For each of `SIZES`, how many pictures are named on average, in galleries of other people."""
    enrolled = [(person, pixels) for person, pixels in pictures if method.enroll(pixels)]
    places, rng = defaultdict(list), np.random.default_rng(0)
    for place, (person, _) in enumerate(enrolled):
        places[person].append(place)
    named, draws = np.zeros(len(SIZES)), _GALLERIES // len(enrolled) + 1
    for person, pixels in enrolled:
        answer = method.answer(pixels)
        others = [each for other, each in places.items() if other != person]
        for _ in range(draws):
            gallery = [
                each[int(len(each) * at)]
                for each, at in zip(others, rng.random(len(others)), strict=True)
            ]
            scores = rng.permutation(answer.scores[gallery])
            named += [answer.decide(scores[:size]).entry is not None for size in SIZES]
    return named / draws, len(enrolled)
