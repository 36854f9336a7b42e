"""Environments for reinforcement learning. Importing this registers them with Gymnasium.

>>> import gymnasium
>>> env = gymnasium.make("atmsim/Sector-v0", rewards={"loss": -10})
>>> observation, info = env.reset(seed=1)
>>> observation, reward, terminated, truncated, info = env.step([0.5, 0])
>>> info["reward_terms"]["clearance"]
-0.002
"""

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("atmsim.env needs the extra `rl`: install 'atmsim[rl]'") from error

from atmsim.env.observations import name_features
from atmsim.env.parallel import parallel_env
from atmsim.env.policy import PolicyController, SavedPolicy, save_policy

__all__ = ["PolicyController", "SavedPolicy", "name_features", "parallel_env", "save_policy"]

for _name in ("Sector", "Approach"):
    gymnasium.register(
        f"atmsim/{_name}-v0",
        entry_point=f"atmsim.env.single:{_name}Env",
        vector_entry_point=f"atmsim.env.vector:{_name}VectorEnv",
    )
