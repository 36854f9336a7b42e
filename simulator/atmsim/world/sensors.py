"""Turn truth into what is observed: surveillance reports and recorder channels."""

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario.environment import Recorder, Sensors
from atmsim.units import FPM, FT, KT
from atmsim.world.kernels import records
from atmsim.world.kernels.rows import reported


def reports(truth: Array, keys: Array, sensors: Sensors) -> Array:
    """The TRUTH rows at which each flight reports, with noise on position and velocity."""
    sensor = records.one(
        records.SENSOR,
        period_s=sensors.period_s,
        dropout_share=sensors.dropout_share,
        along_m=sensors.along_sd_m,
        across_m=sensors.across_sd_m,
        altitude_m=sensors.altitude_sd_ft * FT,
        speed_mps=sensors.groundspeed_sd_kt * KT,
        speed_bias_mps=sensors.groundspeed_bias_sd_kt * KT,
        track_rad=np.radians(sensors.track_sd_deg),
        climb_mps=sensors.vertical_rate_sd_fpm * FPM,
    )
    return reported(truth, keys, sensor)


def quantised(columns: dict[str, Array], sensors: Sensors) -> dict[str, Array]:
    steps = {"altitude": sensors.altitude_step_ft, "vertical_rate": sensors.vertical_rate_step_fpm}
    return columns | {
        name: step * np.rint(columns[name] / step) + 0.0 for name, step in steps.items()
    }


def recorded(
    columns: dict[str, Array], truth: Array, keys: Array, recorder: Recorder
) -> dict[str, Array]:
    """The recorder's channels, from the true `columns` in their stored units."""
    sds = {
        "altitude": recorder.altitude_sd_ft,
        "pitch": recorder.pitch_sd_deg,
        "cas": recorder.speed_sd_kt,
        "acceleration": recorder.acceleration_sd_g,
        "groundspeed": recorder.speed_sd_kt,
        "vertical_rate": recorder.vertical_rate_sd_fpm,
    }
    normals = [
        normal
        for stream in (noise.RECORDER, noise.RECORDER_EXTRA)
        for normal in noise.normals(keys[truth["flight"]], stream, truth["time_s"])
    ]
    channels = {
        name: columns[name] + sd * normals[index] for index, (name, sd) in enumerate(sds.items())
    }
    return channels | {name: np.maximum(channels[name], 0) for name in ("cas", "groundspeed")}
