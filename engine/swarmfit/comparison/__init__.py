"""Many runs of several optimizers, and their statistics. It prints nothing."""
