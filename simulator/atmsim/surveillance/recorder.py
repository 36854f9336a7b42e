"""The flight recorder, whose channels are the true values with a little noise."""

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario.sensors import Recorder


def recorded_channels(
    true_channels: dict[str, Array], truth: Array, keys: Array, recorder: Recorder
) -> dict[str, Array]:
    """The recorder's channels for rows of truth, from their true values in the stored units."""
    sds = {
        "altitude": recorder.altitude_sd_ft,
        "pitch": recorder.pitch_sd_deg,
        "cas": recorder.speed_sd_kt,
        "acceleration": recorder.acceleration_sd_g,
        "groundspeed": recorder.speed_sd_kt,
        "vertical_rate": recorder.vertical_rate_sd_fpm,
    }
    row_keys = keys[truth["flight"]]
    normals = noise.normals(row_keys, noise.RECORDER, truth["time_s"])
    normals += noise.normals(row_keys, noise.RECORDER_EXTRA, truth["time_s"])
    channels = {
        name: true_channels[name] + sd * normals[index]
        for index, (name, sd) in enumerate(sds.items())
    }
    for speed in ("cas", "groundspeed"):
        channels[speed] = np.maximum(channels[speed], 0)
    return channels
