"""Find the shortest path around restricted areas."""

import numpy as np
import shapely

from atmsim.geometry.frame import Floats

_START = 0
_END = 1


def way_around(
    start: Floats, end: Floats, obstacle: shapely.Geometry, clearance_m: float
) -> Floats | None:
    """The turning points of the shortest path from `start` to `end` that stays off `obstacle`.

    They lie `clearance_m` or more from it, which leaves room for fly-by turns. There are none if
    the straight line is free, and the result is None if there is no path at all.
    """
    if not shapely.LineString([start, end]).intersects(obstacle):
        return np.empty((0, 2))

    shapely.prepare(obstacle)
    hulls = shapely.convex_hull(shapely.get_parts(obstacle))
    outline = shapely.buffer(hulls, clearance_m, join_style="mitre", mitre_limit=1.5)
    corners = shapely.get_coordinates(shapely.simplify(outline, clearance_m / 8))

    # The path is the shortest in a graph of the two ends and the corners.
    nodes = np.vstack([start, end, np.unique(corners, axis=0)])
    node_pairs = np.stack(np.broadcast_arrays(nodes[:, None], nodes), axis=2)
    edges = np.asarray(shapely.linestrings(node_pairs))
    # A leg keeps half the clearance, or less if it begins or ends nearer than that.
    room_m = np.full(len(nodes), clearance_m)
    ends = [_START, _END]
    room_m[ends] = np.minimum(shapely.distance(obstacle, shapely.points(nodes[ends])), clearance_m)
    is_blocked = shapely.dwithin(obstacle, edges, np.minimum.outer(room_m, room_m) / 2)
    turns = _shortest_path(np.where(is_blocked, np.inf, shapely.length(edges)))
    return None if turns is None else np.asarray(nodes[turns])


def _shortest_path(lengths_m: Floats) -> list[int] | None:
    """The nodes between the start and the end, given the length of each edge. None if cut off.

    This is Bellman and Ford's method. Importing SciPy's would add a third to a simulated day.
    """
    lengths_m = np.where(lengths_m > 0, lengths_m, np.inf)
    to_end_m = np.full(len(lengths_m), np.inf)
    to_end_m[_END] = 0.0
    while True:
        by_each_node_m = lengths_m + to_end_m
        shorter_m = np.minimum(to_end_m, by_each_node_m.min(axis=1))
        if np.array_equal(shorter_m, to_end_m):
            break
        to_end_m = shorter_m
    if np.isinf(to_end_m[_START]):
        return None

    next_nodes = by_each_node_m.argmin(axis=1)
    turns = []
    node = next_nodes[_START]
    while node != _END:
        turns.append(int(node))
        node = next_nodes[node]
    return turns
