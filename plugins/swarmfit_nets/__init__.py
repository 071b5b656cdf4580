"""The models `mlp` and `cnn`, on one layer stack and one set of trainers."""

from swarmfit import Plugin, hookimpl


@hookimpl
def swarmfit_models() -> list[Plugin]:
    return [
        Plugin("mlp", "A net of dense layers, for tables and curves", "swarmfit_nets.mlp:Mlp", roles=("default",)),
        Plugin("cnn", "A convolutional net, for images and maps", "swarmfit_nets.cnn:Cnn"),
    ]
