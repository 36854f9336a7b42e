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
    from scipy.sparse.csgraph import dijkstra

    shapely.prepare(obstacle)
    hulls = shapely.convex_hull(shapely.get_parts(obstacle))
    outline = shapely.buffer(hulls, clearance_m, join_style="mitre", mitre_limit=1.5)
    corners = shapely.get_coordinates(shapely.simplify(outline, clearance_m / 8))

    # The path is the shortest in a graph of the two ends and the corners.
    nodes = np.vstack([start, end, np.unique(corners, axis=0)])
    node_pairs = np.stack(np.broadcast_arrays(nodes[:, None], nodes), axis=2)
    edges = np.asarray(shapely.linestrings(node_pairs))
    # Between two corners a leg keeps half the clearance; the ends may have to lie nearer.
    is_blocked = np.asarray(shapely.dwithin(obstacle, edges, clearance_m / 2))
    ends = [_START, _END]
    is_blocked[ends] = shapely.intersects(obstacle, edges[ends])
    is_blocked[:, ends] = is_blocked[ends].T
    lengths_m = np.where(is_blocked, 0.0, shapely.length(edges))  # For SciPy, 0 is no edge.
    to_end_m, next_nodes = dijkstra(lengths_m, indices=_END, return_predecessors=True)
    if np.isinf(to_end_m[_START]):
        return None

    turns = []
    node = next_nodes[_START]
    while node != _END:
        turns.append(node)
        node = next_nodes[node]
    return np.asarray(nodes[turns])
