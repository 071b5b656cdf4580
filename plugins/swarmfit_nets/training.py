"""What every trainer takes and gives back. `swarmfit_nets.descent.train` is the trainer for `sgd` and `adam`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

from swarmfit import Array
from swarmfit_nets.stack import Stack


class Flip(NamedTuple):
    """A change to an image that keeps its answer: mirror it, then map each channel to x * gain + offset."""

    rows: bool
    columns: bool
    gain: tuple[float, ...]
    offset: tuple[float, ...]


@dataclass(frozen=True)
class Settings:
    """How one candidate is trained. A trainer reads the fields that concern it."""

    trainer: Literal["lm", "bayes", "sgd", "adam"]
    epochs: int
    loss: Literal["squared", "cross_entropy"] = "squared"
    """The mean over rows and outputs; over rows for a softmax. Cross-entropy needs a sigmoid or softmax output."""
    goal: float = 0
    """Stop once the training loss is at or below this."""
    patience: int = 0
    """Stop after this many epochs without a lower validation loss and keep the best weights. 0 turns that off."""
    weight_decay: float = 0
    """Minimise loss + weight_decay * sum(weights ** 2), biases included."""
    learning_rate: float = 0.01
    momentum: float = 0.9
    """For `adam`, the decay of its first moment."""
    batch_size: int = 0
    """0 is the full batch."""
    schedule: Literal["constant", "linear", "cosine"] = "constant"
    """How the learning rate falls to zero over the epochs."""
    pretrain_epochs: int = 0
    """Epochs for which each hidden layer first learns to reconstruct its input."""
    flips: tuple[Flip, ...] = ()
    """Each time that an image is used, it is given one of these or none, at random."""


class Examples(NamedTuple):
    """Scaled rows. `sgd` and `adam` copy them to float32 unless they are that already."""

    x: Array
    """Rows x features, or rows x channels x height x width."""
    y: Array
    """Rows x outputs, on the scale of the output's activation."""


class Task(NamedTuple):
    """Candidates of one shape. Their settings may differ in anything."""

    stack: Stack
    weights: Array
    """Candidates x weights to start from, in float64. A trainer leaves them as they are."""
    settings: Sequence[Settings]
    seeds: Array
    """One for each candidate."""
    training: Examples
    validation: Examples | None = None
    history: bool = False
    """Whether to keep the training loss of each epoch."""
    jobs: int = 1


class Outcome(NamedTuple):
    weights: Array
    """Candidates x weights, in float64. A candidate that diverged is all NaN."""
    epochs: Array
    """The epochs that each candidate ran."""
    history: Array | None
    """Candidates x the most epochs asked for. A row holds as many losses as its candidate ran epochs."""


Trainer: TypeAlias = Callable[[Task], Outcome]
