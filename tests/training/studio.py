"""Manifests of pictures that a test draws."""

import cv2
from support import json_lines, occcam


def write_manifest(path, rows):
    """Each row is the pixels, the person, the condition and, if there is one, the hidden band."""
    lines = ["path,person,condition,covered"]
    for index, (pixels, *cells) in enumerate(rows):
        picture = path.with_name(f"{path.stem}-{index}.png")
        cv2.imwrite(str(picture), pixels)
        lines.append(",".join([picture.name, *cells]))
    path.write_text("\n".join(lines))
    return path


def evaluate(*arguments):
    lines = json_lines(occcam("evaluate", *arguments, "--json").stdout)
    return {line["condition"]: line for line in lines}


def refusal(*arguments):
    """The one line with which a command fails."""
    done = occcam(*arguments, status=1)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line
