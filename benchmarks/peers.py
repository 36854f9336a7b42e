"""Run a peer's driver in a virtual environment of its own, which is made on first use."""

import json
import os
import subprocess
import tempfile
import venv
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
# The arguments of each `pip install` that a peer needs.
INSTALLS = {
    "bluesky": ["bluesky-simulator==1.1.1"],
    "minisky": ["minisky==0.0.2"],
    # It also asks for torch, which its environments do not use. Most fail with NumPy 2.4.
    "bluesky-gym": [
        "bluesky-simulator==1.1.1 gymnasium==1.4.0 pygame==2.6.1 numpy==2.3.5",
        "--no-deps bluesky-gym==0.2.0",
    ],
}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # Idle threads count as CPU.


def run_peer(peer, driver, *arguments):
    """The CPU seconds and the aircraft-seconds that the driver reports."""
    result = peer_result(peer, driver, *arguments)
    return result["cpu_s"], result["aircraft_seconds"]


def peer_result(peer, driver, *arguments):
    """The JSON object that the driver prints last."""
    home = FOLDER.parent / ".peers" / peer
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    ready = home / "ready"
    if not ready.exists():
        venv.create(home, with_pip=True)
        for install in INSTALLS[peer]:
            subprocess.run([python, "-m", "pip", "install", "-q", *install.split()], check=True)
        ready.touch()
    command = [python, FOLDER / driver, *map(str, arguments)]
    with tempfile.TemporaryDirectory() as work:
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=work, env=os.environ | ONE_THREAD
        )
    if done.returncode:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])
