"""Frames between two files' contents, in the files' own units and colours."""
