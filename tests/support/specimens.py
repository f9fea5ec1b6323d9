"""Small structures with round numbers."""

from twin.structure import SI_UNITS, Structure

PINNED = [{"x": "0 m", "kind": "pinned"}, {"x": "10 m", "kind": "pinned"}]


def sensor(measures, x, **keys):
    return {"id": measures, "measures": measures, "unit": SI_UNITS[measures], "x": f"{x} m"} | keys


def structure(sensors=(), **member):
    return Structure.model_validate({"id": "specimen", "sensors": sensors, **member})


def beam(sensors=(), **keys):
    usual = {"length": "10 m", "EI": "2e7 N*m^2", "mass_per_length": "100 kg/m", "supports": PINNED}
    return structure(sensors, beam=usual | keys)


def plate(sensors=(), **keys):
    edges = dict.fromkeys(["x_min", "x_max", "y_min", "y_max"], "pinned")
    usual = {"length_x": "8 m", "length_y": "6 m", "D": "2e7 N*m", "mass_per_area": "500 kg/m^2"}
    return structure(sensors, plate=usual | {"poisson_ratio": 0.2, "edges": edges} | keys)
