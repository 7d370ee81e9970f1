"""Datasets in DGL's folder format.

Only `dataset` is imported with graphbolt. The other modules bring in NumPy, PyYAML and urllib.
"""
