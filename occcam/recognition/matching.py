"""Partial matching: faces are compared cell by cell, over the cells that are visible."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from occcam.core.results import Array
from occcam.recognition.features import ROWS, STRIPS

# A cell is four rows of one strip, and overlaps its neighbours by two.
_TOPS = range(0, ROWS - 3, 2)
CELL_ROWS = np.array(
    [[(top + row) * STRIPS + strip for row in range(4)] for top in _TOPS for strip in range(STRIPS)]
)
_MEMBERS = np.eye(ROWS * STRIPS, dtype=np.float32)[CELL_ROWS].sum(axis=1)


def in_cells(rows: Array) -> Array:
    """Rows x strips x values, regrouped as cells x values."""
    cells: Array = rows.reshape(ROWS * STRIPS, -1).take(CELL_ROWS, axis=0)
    return cells.reshape(len(CELL_ROWS), -1)


def visibility(hidden: Array) -> Array:
    """For each cell: 1 if all its rows are clear, falling to 0 when half are hidden."""
    visible: Array = np.maximum(1 - _MEMBERS @ hidden.ravel() / 2, 0)
    return visible


@dataclass(frozen=True)
class Signature:
    cells: Array
    """A unit vector for each cell."""
    weights: Array
    """Each cell's share of what tells people apart; 0 where it is hidden."""
    visible: Array

    @cached_property
    def seen(self) -> float:
        return float(self.weights.sum())

    @property
    def known(self) -> Array:
        """The cells to keep of a face: hidden ones are zero, and so match nothing."""
        known: Array = self.cells * self.visible[:, None]
        return known

    def agreement(self, known: Array) -> Array:
        """With each of some faces (faces x cells x values), summed over the visible cells."""
        cosines = (known.transpose(1, 0, 2) @ self.cells[..., None])[..., 0]
        # A face matches its own closely in some cells, and a lookalike's mildly in all.
        agreement: Array = self.weights @ (cosines + 2 * np.square(np.maximum(cosines, 0)))
        return agreement


@dataclass(frozen=True)
class Matcher:
    whitening: Array
    """For each cell, the directions in which people differ most and one person varies least."""
    worth: Array
    """How much each cell tells people apart."""
    nuisance: Array
    """Cells x values x factors: how light, pose and focus move all the cells together."""

    def sign(self, rows: Array, hidden: Array) -> Signature:
        cells, visible = (in_cells(rows)[:, None] @ self.whitening)[:, 0], visibility(hidden)
        # Estimate the nuisance factors from the visible cells, and take them out of all.
        factors = self.nuisance.shape[2]
        flat = self.nuisance.reshape(-1, factors)
        gram: Array = (visible @ self._grams).reshape(factors, factors)
        gram.flat[:: factors + 1] += 1
        pull = (cells * visible[:, None]).ravel() @ flat
        _, setting = cv2.solve(gram, pull, flags=cv2.DECOMP_CHOLESKY)
        cells -= (flat @ setting).reshape(cells.shape)
        cells /= np.sqrt(np.einsum("cv,cv->c", cells, cells) + 1e-6)[:, None]
        return Signature(cells, visible * self.worth, visible)

    @cached_property
    def _grams(self) -> Array:
        grams: Array = self.nuisance.transpose(0, 2, 1) @ self.nuisance
        return grams.reshape(len(grams), -1)
