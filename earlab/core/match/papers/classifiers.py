"""The papers' classifiers: SVM, LDA, kernel PCA and nearest neighbour.

A gallery has far fewer images than a vector has values, so each works on the gallery's matrix of
inner products. scikit-learn does the learning; what it learns is kept as one affine map, so scoring
is a matrix product.
"""

import warnings
from collections.abc import Sequence

import numpy as np

from earlab.core.arrays import Array, unit
from earlab.core.errors import EarLabError
from earlab.core.match.fusion import Scores, best_per_subject
from earlab.core.progress import Progress, Step, silent

CLASSIFIERS = {
    "svm": "linear SVM",
    "rbf": "RBF SVM",
    "lda": "LDA",
    "kpca": "kernel PCA",
    "nn": "nearest neighbour",
}
MAX_GALLERY = 5_000
RBF_GAMMA = 1e-4
SVM_PENALTY = 100.0
MAX_COMPONENTS = 400
LDA_SHRINKAGE = 0.1


class Classifier:
    """One of `CLASSIFIERS`, fitted to a gallery's vectors ``[image, value]`` and their subjects.

    `subjects` then lists each subject once, sorted, in the order of the scores' columns.
    """

    def __init__(
        self, kind: str, gallery: Array, subjects: Sequence[str], progress: Progress = silent
    ) -> None:
        check_gallery(kind, subjects)
        self.kind, self.subjects = kind, sorted(set(subjects))
        column = {subject: index for index, subject in enumerate(self.subjects)}
        self._labels = np.array([column[subject] for subject in subjects])
        self._gallery = _unit(gallery)
        if kind == "nn":
            return
        cosines = (self._gallery @ self._gallery.T).astype(float)
        # Kernel PCA's Gaussian is as wide as the gallery is spread. The SVM's gamma is for vectors
        # whose values have a mean square of 1.
        spread = max(2 - 2 * cosines.mean(), 1e-6)
        self._gamma = {"rbf": RBF_GAMMA * len(self._gallery[0]), "kpca": 1 / spread}.get(kind)
        gram = self._kernel(cosines)
        if kind in ("svm", "rbf"):
            self._weights, self._bias = _fit_svms(gram, self._labels, progress)
        else:
            self._weights, self._bias = _fit_subspace(gram, self._labels if kind == "lda" else None)
            self._references = _unit(gram @ self._weights + self._bias)

    def scores(self, probes: Array) -> Scores:
        """Score vectors ``[probe, value]``: the SVM's margin, or else the best image's cosine."""
        alike = _unit(probes) @ self._gallery.T
        if self.kind == "nn":
            return best_per_subject(alike, self._labels)
        mapped = self._kernel(alike.astype(float)) @ self._weights + self._bias
        if self.kind in ("svm", "rbf"):
            return Scores(mapped, best_per_subject(alike, self._labels).rows)
        return best_per_subject(_unit(mapped) @ self._references.T, self._labels)

    def _kernel(self, cosines: Array) -> Array:
        return cosines if self._gamma is None else np.exp(-self._gamma * (2 - 2 * cosines))


def check_gallery(kind: str, subjects: Sequence[str]) -> None:
    """Refuse a gallery, given as each image's subject, that the classifier cannot learn from."""
    title, images, people = CLASSIFIERS[kind], len(subjects), len(set(subjects))
    needed = {"nn": 1, "svm": 2, "rbf": 2, "lda": 3, "kpca": 3}[kind]
    if people < needed:
        raise EarLabError(
            f"the gallery is too small for {title}: it needs at least {needed} "
            f"subject{'s' * (needed > 1)}, and has {people}"
        )
    if kind == "lda" and images == people:
        raise EarLabError(
            "the gallery is too small for LDA, which learns how one ear's images differ: each "
            "subject has one image. Enrol more of each, or use svm or nn"
        )
    if kind != "nn" and images > MAX_GALLERY:
        raise EarLabError(
            f"{title} learns from at most {MAX_GALLERY:,} images, and the gallery has {images:,}. "
            "Use nn or the default method"
        )


def _unit(vectors: Array) -> Array:
    return unit(np.asarray(vectors, np.float32))


def _fit_svms(gram: Array, labels: Array, progress: Progress) -> tuple[Array, Array]:
    """Fit one SVM a subject, against all the others."""
    import sklearn
    from sklearn.svm import SVC

    people = labels.max() + 1
    weights, bias = np.zeros((len(gram), people)), np.zeros(people)
    # Scaled to a spread of 1, so that the penalty means the same for every descriptor and kernel.
    spread = max(1 - gram.mean(), 1e-9)
    scaled = (gram - gram.mean()) / spread
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
        for subject in range(people):
            progress(Step("Fitting the SVM", subject, people))
            svm = SVC(C=SVM_PENALTY, kernel="precomputed").fit(scaled, labels == subject)
            weights[svm.support_, subject], bias[subject] = svm.dual_coef_[0], svm.intercept_[0]
    return weights / spread, bias  # Each SVM's weights sum to zero, so the shift drops out.


def _fit_subspace(gram: Array, labels: Array | None) -> tuple[Array, Array]:
    """Fit kernel PCA and then, given labels, LDA on its components."""
    from sklearn.decomposition import KernelPCA
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    count = min(len(gram) - 1, MAX_COMPONENTS)
    pca = KernelPCA(count, kernel="precomputed", eigen_solver="dense").fit(gram)
    kept = pca.eigenvalues_ > 1e-5 * max(pca.eigenvalues_[0], 1)
    if kept.sum() < 2:
        raise EarLabError("the gallery is too small for this method: its images hardly differ")
    weights = pca.eigenvectors_[:, kept] / np.sqrt(pca.eigenvalues_[kept])
    weights -= weights.mean(axis=0)
    bias = -gram.mean(axis=0) @ weights
    if labels is None:
        return weights, bias
    points = gram @ weights + bias
    means = np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    if np.square(points - means[labels]).sum() < 1e-6 * np.square(points).sum():
        raise EarLabError(
            "the gallery is too small for LDA: each subject's images are all the same"
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Only one sample|The number of unique classes")
        lda = LinearDiscriminantAnalysis("eigen", LDA_SHRINKAGE).fit(points, labels)
    axes = lda.scalings_[:, : labels.max()]
    # The axes' lengths are free. Equal spread on each keeps a few from ruling the cosine.
    axes = axes / (points @ axes).std(axis=0)
    return weights @ axes, bias @ axes
