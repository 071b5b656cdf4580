"""A graph in integers. Each stage holds its parameters and is the bit-exact reference for its C template."""
