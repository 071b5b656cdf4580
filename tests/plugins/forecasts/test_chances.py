import numpy as np

from swarmfit_forecasts.chances import chances, record


def test_chances_sum_to_one_and_their_record_has_wilsons_interval():
    outputs, groups = np.array([[1.4], [-0.2], [0.2], [0.6], [0.5], [0.5]]), np.array([1, 1, 2, 2, 3, 3.0])
    np.testing.assert_allclose(chances(outputs, groups), [1, 0, 0.25, 0.75, 0.5, 0.5], atol=1e-8)
    found = record(outputs, np.array([[1], [0], [1], [0], [1], [0]]), groups)
    assert (found["right"], found["groups"], found["blind"]) == (1, 3, 0.5)
    np.testing.assert_allclose(found["interval"], [0.0614919, 0.7923404], rtol=1e-5)
