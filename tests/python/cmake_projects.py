"""Configures and builds a user's CMake project."""

import os
import subprocess


def cmake(*arguments, status=0, **environment):
    """Returns what it printed, in which there must be no warning."""
    done = subprocess.run(
        ["cmake", *map(str, arguments)],
        env={**os.environ, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == status, done.stdout
    assert "warning" not in done.stdout.lower()
    return done.stdout


def configure(project, *flags, generator="Ninja", **options):
    return cmake("-S", project, "-B", project / "build", "-G", generator, *flags, **options)


def build(project, target="all"):
    return cmake("--build", project / "build", "--target", target)
