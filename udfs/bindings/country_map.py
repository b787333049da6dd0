"""The binding for the country map."""

import numpy as np
import pyarrow as pa

from udfs.bindings.columns import to_matrix, to_struct_array
from udfs.profile.country_map import fit_2d_map, fit_3d_map


def map_points(points: pa.StructArray) -> pa.Array:
    """Return each point's MDS coordinates in three and in two dimensions, with the fit of both maps."""
    points = points.sort(by="name")
    values = to_matrix(points.field("coordinates"))
    if len(points) < 4:
        raise ValueError(f"map_points needs at least 4 points; got {len(points)}.")
    if not np.isfinite(values).all():
        raise ValueError("map_points: `coordinates` contains a null or non-finite value. Remove those points.")
    columns = {"name": points.field("name")}
    for prefix, fit in (("", fit_3d_map(values)), ("flat_", fit_2d_map(values))):
        fields = dict(zip("xyz", fit.coordinates.T, strict=False), stress=fit.stress, r_squared=fit.r_squared)
        columns |= {prefix + name: column for name, column in fields.items()}
    return to_struct_array(columns)
