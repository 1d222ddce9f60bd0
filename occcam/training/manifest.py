"""The former place of `occcam.evaluation.manifest`."""

from occcam.evaluation.manifest import read_manifest as read_manifest
