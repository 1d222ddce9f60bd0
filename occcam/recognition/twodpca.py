"""Two-dimensional PCA and partial matching (Kim, Lee and Lee 2006, sections 2 and 3.2)."""

from dataclasses import dataclass

import numpy as np

from occcam.core.results import Array


def principal_axes(images: Array, count: int) -> tuple[Array, Array]:
    """The axes X (columns x count) of images (samples x rows x columns), and their variances.

    They are the leading eigenvectors of the image covariance matrix (Eq. 5). The feature
    matrix of an image A is `A @ X` (Eq. 8): one row for each row of the image.
    """
    rows = (images - images.mean(axis=0)).reshape(-1, images.shape[-1])
    variances, axes = np.linalg.eigh((rows.T @ rows).astype(np.float64) / len(images))
    return axes[:, ::-1][:, :count].astype(np.float32), variances[::-1][:count]


def partial_distances(probe: Array, gallery: Array, visible: Array) -> Array:
    """Eq. 11: from a feature matrix to each of a gallery's, summed over the visible rows."""
    distances: Array = np.linalg.norm(gallery[:, visible] - probe[visible], axis=2).sum(axis=1)
    return distances


@dataclass(frozen=True)
class Projection:
    """2DPCA of faces that are rows x strips x values: every strip's rows share the axes."""

    mean: Array
    axes: Array

    @classmethod
    def fit(cls, faces: Array, count: int) -> "Projection":
        """Axes are half whitened, so that no few of them outweigh the rest."""
        images = faces.reshape(len(faces), -1, faces.shape[-1])
        axes, variances = principal_axes(images, count)
        spreads = np.sqrt(variances / images.shape[1])
        return cls(faces.mean(axis=0), (axes / np.sqrt(spreads * spreads[0])).astype(np.float32))

    def __call__(self, faces: Array) -> Array:
        rows: Array = (faces - self.mean).reshape(-1, len(self.axes)) @ self.axes
        return rows.reshape(*faces.shape[:-1], -1)
