"""The mathematics of optimal transport on a grid."""
