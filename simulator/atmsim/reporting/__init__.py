"""One offline page about a dataset, and its figures."""
