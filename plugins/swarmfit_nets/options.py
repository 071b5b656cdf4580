"""The options that `mlp` and `cnn` share."""

from typing import Literal

from pydantic import Field

from swarmfit import Interval, Options

MAX_EPOCHS = 10_000_000
MAX_COMMITTEE = 100
MAX_LAYERS = 64

ActivationName = Literal["sigmoid", "tanh", "relu", "linear"]


class NetOptions(Options):
    """An option left at None is settled by `Net` from the trainer and the size of the problem."""

    activation: ActivationName = "tanh"
    """The activation of the hidden layers."""
    output_activation: ActivationName | None = None
    """The activation of the last layer. By default linear in regression, and sigmoid or softmax in classification."""
    loss: Literal["squared", "cross_entropy"] | None = None
    """What training minimises. By default the squared error in regression and cross-entropy in classification."""
    trainer: Literal["lm", "bayes", "sgd", "adam"] | None = None
    """Levenberg-Marquardt, the same with Bayesian regularisation, gradient descent with momentum, or Adam.
    By default bayes; adam where the net or the table is too large for it, or an option of descent is given."""
    epochs: int | None = Field(None, ge=0, le=MAX_EPOCHS)
    """The most epochs for each candidate; the default suits the trainer. With 0 the weights themselves are searched."""
    final_epochs: int | None = Field(None, ge=0, le=MAX_EPOCHS)
    """The most epochs for the winner, which repeats its training and carries on. By default the same as `epochs`."""
    learning_rate: float | None = Field(None, gt=0)
    """The step size of sgd and adam."""
    schedule: Literal["constant", "linear", "cosine"] | None = None
    """How the learning rate falls to zero over the epochs. By default along a cosine for adam, and not for sgd."""
    momentum: float = Field(0.9, ge=0, lt=1)
    """The share of the last step that sgd and adam keep. sgd with 0 and a full batch is classic BP."""
    batch_size: int | None = Field(None, ge=0)
    """Rows for each step of sgd and adam; 0 takes all of them. The default suits the trainer and the row count."""
    goal: float = Field(0, ge=0)
    """Stop once the training loss is this low: the mean squared error of the scaled outputs, or the log loss."""
    patience: int | None = Field(None, ge=0)
    """Stop after this many epochs without a better validation loss, and keep the best weights. 0 turns this off.
    Without validation rows, 15% of the training rows serve, unless the table is small."""
    weight_decay: float | None = Field(None, ge=0)
    """Add this times the sum of the squared weights to the mean loss. bayes finds its own, and takes no less."""
    initial_weights: Interval | None = None
    """Search every starting weight and bias within this range, as PSO-BP and GA-BP do. By default they are drawn."""
    committee: int = Field(1, ge=1, le=MAX_COMMITTEE)
    """Train this many nets from different starts, and merge them into one graph that averages them."""
    scaling: Literal["minmax", "standard"] | None = None
    """Scale the inputs to run from -1 to 1, as the published methods do, or by their mean and standard deviation.
    By default the first for an mlp under lm or sgd, and otherwise the second."""
