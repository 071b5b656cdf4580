"""Models of the registers that the example firmware uses on chips that QEMU has no board for."""
