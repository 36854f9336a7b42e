"""Run a peer's driver in a virtual environment of its own, which is made on first use."""

import json
import os
import subprocess
import tempfile
import venv
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
PACKAGES = {"bluesky": "bluesky-simulator==1.1.1", "minisky": "minisky==0.0.2"}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Idle threads count as CPU.


def run_peer(peer, driver, *arguments):
    """The CPU seconds and the aircraft-seconds that the driver reports."""
    home = FOLDER.parent / ".peers" / peer
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    ready = home / "ready"
    if not ready.exists():
        venv.create(home, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", PACKAGES[peer]], check=True)
        ready.touch()
    command = [python, FOLDER / driver, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as work:
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=work, env=os.environ | ONE_THREAD
        )
    if done.returncode:
        raise SystemExit(done.stderr)
    result = json.loads(done.stdout.splitlines()[-1])
    return result["cpu_s"], result["aircraft_seconds"]
