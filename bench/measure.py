"""Runs a command, and prints its seconds, its peak resident bytes and its seconds of processor time.

Linux counts the parent's memory into a child's peak, so the parent has to be a process as small as this.
"""

import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(time.perf_counter() - start, usage.ru_maxrss * 1024, usage.ru_utime + usage.ru_stime)
    sys.exit(status)
