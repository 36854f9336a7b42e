"""Ways around airspace polygons."""

import numpy as np
import shapely

from atmsim.geometry.frame import Floats


def way_around(
    start: Floats, end: Floats, obstacle: shapely.Geometry, clearance_m: float
) -> Floats | None:
    """The turning points of the shortest way from `start` to `end` that stays off `obstacle`.

    They lie `clearance_m` or more from it, which leaves room for fly-by turns. There are none if
    the straight way is free, and the result is None if there is no way at all.
    """
    if not shapely.LineString([start, end]).intersects(obstacle):
        return np.empty((0, 2))
    from scipy.sparse.csgraph import dijkstra

    shapely.prepare(obstacle)
    hulls = shapely.convex_hull(shapely.get_parts(obstacle))
    outline = shapely.buffer(hulls, clearance_m, join_style="mitre", mitre_limit=1.5)
    corners = shapely.get_coordinates(shapely.simplify(outline, clearance_m / 8))
    nodes = np.vstack([start, end, np.unique(corners, axis=0)])
    ends = np.stack(np.broadcast_arrays(nodes[:, None], nodes), axis=2)
    edges = np.asarray(shapely.linestrings(ends))
    # Between two corners a leg keeps half the clearance; the ends may have to lie nearer.
    blocked = np.asarray(shapely.dwithin(obstacle, edges, clearance_m / 2))
    blocked[:2] = shapely.intersects(obstacle, edges[:2])
    blocked[:, :2] = blocked[:2].T
    cost, previous = dijkstra(
        np.where(blocked, 0.0, shapely.length(edges)), indices=1, return_predecessors=True
    )
    if np.isinf(cost[0]):
        return None
    way = [previous[0]]
    while way[-1] != 1:
        way.append(previous[way[-1]])
    turns: Floats = nodes[way[:-1]]
    return turns
