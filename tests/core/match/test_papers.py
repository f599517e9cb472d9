import numpy as np
import pytest
from sklearn.decomposition import PCA, KernelPCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import normalize
from sklearn.svm import SVC

from earlab.core.errors import EarLabError
from earlab.core.match import METHODS, find_matcher
from earlab.core.match.papers import classifiers
from earlab.core.match.papers.classifiers import CLASSIFIERS, Classifier

RANDOM = np.random.default_rng(0)
CENTRES = RANDOM.normal(2, 1, (6, 200))
LABELS = RANDOM.permutation(np.arange(24) % 6)
SUBJECTS = [f"s{label}" for label in LABELS]
GALLERY = normalize(CENTRES[LABELS] + RANDOM.normal(0, 0.8, (24, 200)))
PROBES = normalize(CENTRES + RANDOM.normal(0, 0.8, (6, 200)))


def best_cosines(probes, gallery):
    cosines = cosine_similarity(probes, gallery)
    return np.column_stack([cosines[:, label == LABELS].max(axis=1) for label in range(6)])


def scores(kind):
    return Classifier(kind, GALLERY, SUBJECTS).scores(PROBES).values


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_each_classifier_names_the_subject_and_one_of_their_images(kind):
    values, rows = Classifier(kind, GALLERY, SUBJECTS).scores(PROBES)
    assert values.argmax(axis=1).tolist() == list(range(6))
    assert (LABELS[rows] == np.arange(6)).all()


@pytest.mark.parametrize(("kind", "kernel"), [("svm", "linear"), ("rbf", "rbf")])
def test_svm_margins_are_scikit_learns_on_the_vectors(kind, kernel):
    svm = OneVsRestClassifier(SVC(C=1e6, kernel=kernel, gamma=1e-4))
    expected = svm.fit(GALLERY * 200**0.5, LABELS).decision_function(PROBES * 200**0.5)
    assert scores(kind) == pytest.approx(expected, abs=0.01)


def test_lda_is_scikit_learns_after_pca():
    pca = PCA(23).fit(GALLERY)
    gallery, probes = pca.transform(GALLERY), pca.transform(PROBES)
    lda = LinearDiscriminantAnalysis("eigen", classifiers.LDA_SHRINKAGE).fit(gallery, LABELS)
    gallery, probes = lda.transform(gallery), lda.transform(probes)
    expected = best_cosines(probes / gallery.std(axis=0), gallery / gallery.std(axis=0))
    assert scores("lda") == pytest.approx(expected, abs=1e-3)


def test_kernel_pca_is_scikit_learns():
    pca = KernelPCA(23, kernel="rbf", gamma=0.5 / GALLERY.var(axis=0).sum()).fit(GALLERY)
    expected = best_cosines(pca.transform(PROBES), pca.transform(GALLERY))
    assert scores("kpca") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "subjects", "cause"),
    [
        ("nn", "", "at least 1 subject,"),
        ("svm", "aaa", "too small for linear SVM: it needs at least 2"),
        ("kpca", "aabb", "at least 3"),
        ("lda", "abcd", "each subject has one image"),
        ("rbf", "ab" * 2501, "at most 5,000"),
    ],
    ids=lambda value: value[:12],
)
def test_a_gallery_that_does_not_suit_says_so(kind, subjects, cause):
    with pytest.raises(EarLabError, match=cause):
        find_matcher(f"lbp-{kind}").check(list(subjects))


def test_copies_of_images_teach_lda_nothing():
    with pytest.raises(EarLabError, match="all the same"):
        Classifier("lda", GALLERY[[0, 0, 1, 1, 2, 2]], list("aabbcc"))


@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_blank_images_and_lone_images_give_finite_scores(kind):
    gallery = np.vstack([GALLERY, np.zeros(200)])
    fitted = Classifier(kind, gallery, [*SUBJECTS, "blank"])
    assert np.isfinite(fitted.scores(np.zeros((1, 200))).values).all()


def test_names_take_the_papers_settings_unless_told_otherwise():
    assert find_matcher("bsif-svm").key == find_matcher("BSIF:15,12-rbf").key
    assert find_matcher("lbp-svm").key == find_matcher("lbp:8,1-svm").key
    assert find_matcher("lpq-lda").key == find_matcher("lpq:3-kpca").key
    assert find_matcher("lpq-lda").key != find_matcher("lpq:2-lda").key
    assert len({find_matcher(name).key for name in METHODS[1:]}) == 10
    with pytest.raises(EarLabError, match="as in bsif-svm"):
        find_matcher("bsif")
