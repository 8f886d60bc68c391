"""What callers use: the entry points, their checks on input, and the result."""
