"""The base of a chip: its target, and the two ways to run its whole image, on QEMU or on a model of its registers."""
