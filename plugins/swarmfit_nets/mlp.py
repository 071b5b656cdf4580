"""The model `mlp`: dense layers of any depth."""

from math import ceil, sqrt
from typing import Annotated, Any

from pydantic import Field

from swarmfit import Goal, InputError, Problem, Vector
from swarmfit_nets.net import CURVE_INPUTS, Jitter, Net
from swarmfit_nets.options import MAX_LAYERS, NetOptions
from swarmfit_nets.stack import Dense, Layer, Stack
from swarmfit_nets.suggestions import MLP_STARTER, suggest_mlps

MAX_EQUATIONS = 4_000
"""lm and bayes solve for the weights or for the rows' answers, whichever are fewer."""
FEW_EQUATIONS, QUICK_EPOCH = 100, 3e8
"""adam is the default where bayes would solve more equations than this, and take more multiply-adds an epoch."""
BAYES_WORK = 2e10
"""The multiply-adds, a few seconds' worth, within which bayes gets more than its fewest epochs."""
ADAM_STEPS = 3000
COPIES, COPIED_VALUES = 16, 4_000_000
"""A large table gets fewer jittered copies."""

Units = Annotated[int, Field(ge=1, le=1_000_000)]


class MlpOptions(NetOptions):
    hidden: Units | Annotated[tuple[Units, ...], Field(max_length=MAX_LAYERS)] = 8
    """The units of the hidden layer, or a list of them for several layers. [] gives none."""
    jitter: float = Field(0, ge=0, le=100)
    """Train on 16 copies of each row, with Gaussian noise of this deviation on the scaled inputs. For adam and sgd."""


class Mlp(Net):
    Options = MlpOptions

    @classmethod
    def suggest(cls, problem: Problem, goal: Goal) -> list[dict[str, Any]]:
        return suggest_mlps(problem, goal)

    @classmethod
    def starter(cls, problem: Problem) -> str | None:
        return MLP_STARTER if len(problem.input_shape) == 1 else None

    def hidden(self, options: MlpOptions) -> tuple[Layer, ...]:
        sizes = (options.hidden,) if isinstance(options.hidden, int) else options.hidden
        return tuple(Dense(units, options.activation) for units in sizes)

    def jitter(self, options: MlpOptions) -> Jitter | None:
        copies = max(1, min(COPIES, COPIED_VALUES // self.problem.rows.x.size))
        return Jitter(options.jitter, copies) if options.jitter else None

    def defaults(self, options: MlpOptions, stack: Stack) -> dict[str, Any]:
        rows, equations = len(self.problem.rows), self._equations(stack)
        work = rows * (equations**2 / 4 + 500) + equations**3 / 2  # about an epoch of bayes
        quick = equations <= FEW_EQUATIONS or work <= QUICK_EPOCH
        descends = options.jitter or options.model_fields_set & {"learning_rate", "momentum", "batch_size", "schedule"}
        trainer = options.trainer or ("bayes" if quick and not descends else "adam")
        if trainer == "bayes":
            # A curve is polished for long. A wide table is noisy, and its nets do better when they stop early.
            epochs = max(40, min(1000 // self.inputs**2, int(BAYES_WORK / work)))
            return {"trainer": trainer, "epochs": epochs, "scaling": "standard"}
        if trainer == "lm":
            return {"trainer": trainer, "epochs": 1000, "patience": 6}
        if trainer == "sgd":
            return {"trainer": trainer, "epochs": 1000, "learning_rate": 0.1}
        return self._adam_defaults(options, stack)

    def _adam_defaults(self, options: MlpOptions, stack: Stack) -> dict[str, Any]:
        rows = len(self.problem.rows)
        jitter = self.jitter(options)
        copies = jitter.copies if jitter else 1
        batch = 32 if rows < 10_000 else 128
        widest = max(shape[1] for _, shape in stack.weighted)
        return {
            "trainer": "adam",
            "scaling": "standard",
            "epochs": ceil(max(10, ADAM_STEPS // ceil(rows / batch)) / copies),
            "batch_size": batch,
            "learning_rate": min(0.01, 0.08 / sqrt(widest)),
            # A falling rate depends on the number of epochs, so the winner could not carry on where it left off.
            "schedule": "cosine" if options.final_epochs is None else "constant",
            "weight_decay": 0.3 / rows if self.inputs > CURVE_INPUTS else 0,
        }

    def vector(self, options: MlpOptions) -> Vector | None:
        vector = super().vector(options)
        if options.trainer not in ("lm", "bayes"):
            return vector
        if options.jitter:
            raise InputError(f'[model] jitter does not suit trainer = "{options.trainer}". Remove it, or use "adam".')
        if (equations := self._equations(self.stack(options))) > MAX_EQUATIONS:
            raise InputError(
                f'[model] trainer = "{options.trainer}" would solve {equations:,} equations in each epoch, and the '
                f'limit is {MAX_EQUATIONS:,}. Use trainer = "adam", or fewer hidden units.'
            )
        return vector

    def _equations(self, stack: Stack) -> int:
        return min(stack.size, self.problem.rows.y.size)
