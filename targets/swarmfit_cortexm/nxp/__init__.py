"""NXP's MKL36Z64 and S32K144. They use only what docs/chips.md offers to any plugin."""
