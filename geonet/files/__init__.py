"""Users' files: images, TIFF stacks, NumPy arrays and numeric tables, in and out."""
