import numpy as np
from sklearn.datasets import load_breast_cancer

from geoclust.datasets import photo_patches, tumour_normals


def test_each_patch_holds_the_brightness_of_its_own_square():
    photo, samples = photo_patches(20)
    assert samples.shape == (21, 32, 400)
    assert 0 < samples.min() < samples.max() < 1
    square = photo[100:120, 240:260] @ [0.299, 0.587, 0.114]
    np.testing.assert_allclose(samples[5, 12], square.ravel(), atol=1 / 256)


def test_tumours_pair_each_mean_with_its_positive_standard_error():
    tumours, source = tumour_normals(), load_breast_cancer()
    assert (tumours.points.shape, tumours.left_out) == ((556, 20), 13)
    assert (tumours.points[:, 10:] > 0).all()
    first = dict(zip(source.feature_names, source.data[0], strict=True))
    assert tumours.points[0, [3, 13]].tolist() == [first["mean area"], first["area error"]]
