"""The model `mlp`: dense layers of any depth."""

from typing import Annotated, Any

from pydantic import Field

from swarmfit import InputError, Vector
from swarmfit_nets.net import Net
from swarmfit_nets.options import NetOptions
from swarmfit_nets.stack import Dense, Layer, Stack

MAX_LAYERS = 64
MAX_EQUATIONS = 4_000
"""lm and bayes solve for the weights or for the rows' answers, whichever are fewer."""
QUICK_EPOCH = 1e9
"""The multiply-adds for an epoch of bayes beyond which adam is the default."""

Units = Annotated[int, Field(ge=1, le=1_000_000)]


class MlpOptions(NetOptions):
    hidden: Units | Annotated[tuple[Units, ...], Field(max_length=MAX_LAYERS)] = 8
    """The units of the hidden layer, or a list of them for several layers. [] gives none."""


class Mlp(Net):
    Options = MlpOptions

    def hidden(self, options: MlpOptions) -> tuple[Layer, ...]:
        sizes = (options.hidden,) if isinstance(options.hidden, int) else options.hidden
        return tuple(Dense(units, options.activation) for units in sizes)

    def defaults(self, options: MlpOptions, stack: Stack) -> dict[str, Any]:
        rows = len(self.problem.rows)
        equations = self._equations(stack)
        work = equations**2 * (rows / 4 + equations / 2) + 500 * rows
        trainer = options.trainer or ("bayes" if work <= QUICK_EPOCH else "adam")
        if trainer == "bayes":
            # A curve is polished for long. A wide table is noisy, and its nets do better when they stop early.
            epochs = max(40, min(1000 // stack.input_shape[0] ** 2, int(20 * QUICK_EPOCH / work)))
            return {"trainer": trainer, "epochs": epochs, "scaling": "standard"}
        if trainer == "lm":
            return {"trainer": trainer, "epochs": 1000, "patience": 6}
        if trainer == "sgd":
            return {"trainer": trainer, "epochs": 1000, "learning_rate": 0.1}
        return {"trainer": trainer, "epochs": 200, "learning_rate": 0.003, "batch_size": 32, "scaling": "standard"}

    def vector(self, options: MlpOptions) -> Vector | None:
        vector = super().vector(options)
        stack = self.stack(options)
        if options.trainer in ("lm", "bayes") and (equations := self._equations(stack)) > MAX_EQUATIONS:
            raise InputError(
                f'[model] trainer = "{options.trainer}" would solve {equations:,} equations in each epoch, and the '
                f'limit is {MAX_EQUATIONS:,}. Use trainer = "adam", or fewer hidden units.'
            )
        return vector

    def _equations(self, stack: Stack) -> int:
        return min(stack.size, self.problem.rows.y.size)
