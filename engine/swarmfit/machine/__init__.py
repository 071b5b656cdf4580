"""What any part may use of this computer: threads, compiled kernels, and hashes that are the same everywhere."""
