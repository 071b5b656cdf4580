"""Optuna's tree-structured Parzen estimator, through Optuna's own ask and tell."""

import numpy as np
from pydantic import Field

import swarmfit


class Tpe(swarmfit.Optimizer):
    class Options(swarmfit.Options):
        population: int = Field(4, ge=1)
        """Trials in each batch."""

    def __init__(self, search: swarmfit.Search, options: Options) -> None:
        import optuna  # here, so that other commands do not pay for it

        super().__init__(search, options)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self.study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=search.seed))
        self.space = {
            f"x{index}": optuna.distributions.CategoricalDistribution([(step + 0.5) / count for step in range(count)])
            if unordered
            else optuna.distributions.FloatDistribution(0, 1)
            for index, (count, unordered) in enumerate(zip(search.levels.tolist(), search.unordered, strict=True))
        }

    def ask(self) -> swarmfit.Array:
        self.trials = [self.study.ask(self.space) for _ in range(self.options.population)]
        return np.array([[trial.params[name] for name in self.space] for trial in self.trials])

    def tell(self, points: swarmfit.Array, scores: swarmfit.Scores) -> None:
        for trial, cost in zip(self.trials, scores.costs, strict=True):
            self.study.tell(trial, float(cost))


@swarmfit.hookimpl
def swarmfit_optimizers() -> list[swarmfit.Plugin]:
    return [swarmfit.Plugin("tpe", "Optuna's TPE sampler", Tpe)]
