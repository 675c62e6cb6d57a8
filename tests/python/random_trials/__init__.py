"""Random models, under random flags and on random targets, against the runtimes that define their formats."""
