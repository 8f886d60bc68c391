"""The learned reconstruction: a network that shares each cell's mass among its sub-cells.

It reads the cells around, so it can tell where an edge runs or a speck lies. The shares add up to
one and are never negative, whatever the weights. It runs on the CPU.
"""
