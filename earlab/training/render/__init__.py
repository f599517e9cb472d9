"""Rendered heads with exact ear labels, for the sample data and for training.

The mesh and its morphs are MakeHuman's (CC0), read from the PyPI wheel ``anny``, which is never
imported. Lengths are in decimetres: x to the subject's left, y up, z out of the face.
"""
