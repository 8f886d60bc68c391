"""The published GeONet (Gracyk and Chen, arXiv:2209.14440): two physics-informed DeepONets."""
