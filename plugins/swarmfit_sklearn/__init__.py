"""scikit-learn estimators. Users import them from `swarmfit`."""

from swarmfit_sklearn.estimators import SwarmClassifier, SwarmRegressor

__all__ = ["SwarmClassifier", "SwarmRegressor"]
