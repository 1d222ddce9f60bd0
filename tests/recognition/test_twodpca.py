"""`TwoDPCA` as users of scikit-learn expect it."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from faces import orl
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from occcam.recognition.twodpca import TwoDPCA

IMAGES = np.random.default_rng(0).integers(0, 256, (20, 7, 9), np.uint8)


def test_it_is_cloned_unfitted_and_pickled_fitted():
    fitted = TwoDPCA(3).set_params(whiten=True).fit(IMAGES)
    check_is_fitted(fitted)
    assert clone(fitted).get_params() == {"n_components": 3, "whiten": True}
    with pytest.raises(NotFittedError):
        clone(fitted).transform(IMAGES)
    rows = pickle.loads(pickle.dumps(fitted)).transform(list(IMAGES))
    assert rows.shape == (20, 7, 3)
    assert rows == pytest.approx(clone(fitted).fit_transform(IMAGES))
    assert rows.reshape(-1, 3).std(axis=0) == pytest.approx(1)


@pytest.mark.parametrize("whiten", [False, 0.5, True])
def test_all_the_components_give_the_images_back(whiten):
    fitted = TwoDPCA(whiten=whiten).fit(IMAGES)
    assert fitted.inverse_transform(fitted.transform(IMAGES)) == pytest.approx(IMAGES, abs=1e-6)
    assert fitted.explained_variance_ratio_.sum() == pytest.approx(1)


def test_it_recognises_faces_in_a_pipeline_under_a_grid_search():
    faces = np.array([poses[:6] for poses in orl.people()[:10]])[..., 0].reshape(60, 112, 92)
    flatten = FunctionTransformer(lambda rows: rows.reshape(len(rows), -1))
    pipeline = make_pipeline(TwoDPCA(), flatten, KNeighborsClassifier(1))
    search = GridSearchCV(pipeline, {"twodpca__n_components": np.array([1, 8])}, cv=2)
    assert search.fit(faces, np.repeat(range(10), 6)).best_score_ > 0.9


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: TwoDPCA(10).fit(IMAGES), "from 1 to the images' width, 9"),
        (lambda: TwoDPCA(0.5).fit(IMAGES), "whole number"),
        (lambda: TwoDPCA().fit(IMAGES[0]), "samples x height x width"),
        (lambda: TwoDPCA().fit(IMAGES[:1]), "two images"),
        (lambda: TwoDPCA().fit(IMAGES * np.nan), "NaN"),
        (lambda: TwoDPCA().fit(IMAGES).transform(IMAGES[:, 1:]), "samples x 7 x 9"),
        (lambda: TwoDPCA().set_params(axes=2), "no parameter 'axes'"),
    ],
)
def test_misuse_is_explained(use, message):
    with pytest.raises(ValueError, match=message):
        use()


def test_recognition_needs_no_scikit_learn():
    program = """
import sys, numpy
from occcam.recognition import scoring, twodpca
twodpca.TwoDPCA(2).fit_transform(numpy.arange(24).reshape(2, 3, 4))
assert not {"sklearn", "scipy"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
