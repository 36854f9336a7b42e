"""Time bluesky-gym's SectorCR under random actions. It runs in the peer's own environment."""

import json
import os
import sys
from types import SimpleNamespace

import gymnasium
import numpy as np

from peer_support import started_bluesky
from random_steps import time_steps

if __name__ == "__main__":
    os.environ.update(SDL_VIDEODRIVER="dummy", MPLBACKEND="agg")
    # Only its training logger needs stable-baselines3, and so torch, which are not installed.
    sys.modules["stable_baselines3.common.callbacks"] = SimpleNamespace(BaseCallback=object)
    bluesky = started_bluesky()
    bluesky.init = lambda *arguments, **options: None  # The environment would start it again.
    import bluesky_gym

    bluesky_gym.register_envs()
    np.random.seed(1)  # noqa: NPY002  It draws its traffic from NumPy's global generator.
    env = gymnasium.make("SectorCREnv-v0")
    print(json.dumps(time_steps(env, float(sys.argv[1]))))
