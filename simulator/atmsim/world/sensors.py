"""Turn truth into what is observed: surveillance reports and recorder channels."""

import numpy as np

from atmsim import noise
from atmsim.compiled import Array
from atmsim.scenario.environment import Recorder, Sensors
from atmsim.units import FPM, FT, KT
from atmsim.world.buffers import raw
from atmsim.world.kernels.records import TRUTH


def reports(truth: Array, keys: Array, sensors: Sensors) -> Array:
    """The TRUTH rows at which each flight reports, with noise on position and velocity."""
    beats = (keys % np.uint64(sensors.period_s)).astype(np.int32)
    due = np.flatnonzero(truth["time_s"] % sensors.period_s == beats[truth["flight"]])
    row_keys, times_s = keys[truth["flight"][due]], truth["time_s"][due]
    is_heard = noise.uniforms(row_keys, noise.DROPOUT, times_s) >= sensors.dropout_share
    row_keys, times_s = row_keys[is_heard], times_s[is_heard]
    seen = raw(truth)[due[is_heard]].view(TRUTH)

    along, across, height, speed, track = noise.normals(row_keys, noise.REPORT, times_s)
    climb = noise.normals(row_keys, noise.REPORT_EXTRA, times_s)[0]
    # As complex numbers, north + i east, so that the angle is a bearing.
    velocity = seen["north_mps"] + 1j * seen["east_mps"]
    speed_mps = np.abs(velocity)
    direction = velocity / speed_mps
    error_m = direction * (sensors.along_sd_m * along + 1j * sensors.across_sd_m * across)
    seen["x_m"] += error_m.imag
    seen["y_m"] += error_m.real
    error_kt = sensors.groundspeed_sd_kt * speed
    if sensors.groundspeed_bias_sd_kt:
        error_kt += (
            sensors.groundspeed_bias_sd_kt * noise.normals(row_keys, noise.REPORT_EXTRA, 0)[1]
        )
    speed_mps = np.maximum(speed_mps + error_kt * KT, 1e-3)
    velocity = (
        speed_mps * direction * np.exp(1j * np.radians(sensors.track_sd_deg * track, dtype="f4"))
    )
    seen["east_mps"], seen["north_mps"] = velocity.imag, velocity.real
    seen["z_m"] += sensors.altitude_sd_ft * FT * height
    seen["climb_mps"] += sensors.vertical_rate_sd_fpm * FPM * climb * ~seen["onground"]
    return seen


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
