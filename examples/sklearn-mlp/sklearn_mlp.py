"""scikit-learn's MLP as a model. It returns a graph, so every target can deploy it."""

import warnings
from typing import Literal

import numpy as np
from pydantic import Field

import swarmfit
from swarmfit.ops import Activation, Dense, Scale, Softmax


class SklearnMlp(swarmfit.Model):
    class Options(swarmfit.Options):
        hidden: int = Field(8, ge=1)
        """Units in the hidden layer."""
        activation: Literal["tanh", "relu"] = "tanh"
        """Their activation."""
        alpha: float = Field(1e-2, ge=0)
        """The L2 penalty."""

    def __init__(self, problem: swarmfit.Problem, jobs: int = 1) -> None:
        super().__init__(problem, jobs)
        if len(problem.input_shape) > 1:
            raise swarmfit.InputError("sklearn-mlp takes columns, not images. Use cnn.")

    def fit(self, candidate: swarmfit.Candidate, fold: swarmfit.Fold) -> swarmfit.Graph:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        options, x, y = candidate.options, fold.training.x, fold.training.y
        gain = 1 / np.where(np.ptp(x, 0) > 0, x.std(0), 1)
        scale = Scale(gain, -x.mean(0) * gain)
        if self.problem.task == "regression":
            kind, answers, last = MLPRegressor, np.squeeze((y - y.mean(0)) / y.std(0)), Scale(y.std(0), y.mean(0))
        elif y.shape[1] == 1:
            kind, answers, last = MLPClassifier, y[:, 0], Activation("sigmoid")
        else:
            kind, answers, last = MLPClassifier, y.argmax(1), Softmax()
        net = kind(hidden_layer_sizes=(options.hidden,), activation=options.activation, alpha=options.alpha)
        net.set_params(solver="lbfgs", random_state=candidate.seed % 2**32)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            net.fit(scale(x), answers)
        first, second = (Dense(weight.T, bias) for weight, bias in zip(net.coefs_, net.intercepts_, strict=True))
        return swarmfit.Graph(x.shape[1:], (scale, first, Activation(options.activation), second, last))


@swarmfit.hookimpl
def swarmfit_models() -> list[swarmfit.Plugin]:
    return [swarmfit.Plugin("sklearn-mlp", "scikit-learn's MLP, trained by L-BFGS", SklearnMlp)]
