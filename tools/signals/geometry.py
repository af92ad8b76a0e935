"""Impulse responses of rooms that `pyroomacoustics` simulates from their shape and materials."""

import numpy as np
import pyroomacoustics

from .acoustics import OCTAVES_HZ
from .basics import RATE, Random, Signal, log_uniform

# Names in the library's table of materials.
_HARD = ["hard_surface", "brickwork", "rough_concrete", "plasterboard", "wooden_lining", "glass_window", "wood_16mm"]
_HARD_FLOORS = ["linoleum_on_concrete", "marble_floor", "concrete_floor", "audience_floor"]
_CARPETS = ["carpet_cotton", "carpet_thin", "carpet_hairy", "carpet_tufted_9.5mm", "carpet_6mm_open_cell_foam"]
_CEILINGS = ["ceiling_fissured_tile", "ceiling_perforated_gypsum_board", "ceiling_plasterboard", "ceiling_metal_panel"]
_FURNISHINGS = ["curtains_cotton_0.5", "curtains_velvet", "chairs_medium_upholstered", "panel_fabric_covered_6pcf"]
_WALLS = ["east", "west", "north", "south"]
_CLEARANCE_M = 0.4
_RAYS = 1500


def _surface(random: Random, bases: list[str], covers: list[str], covered: float) -> pyroomacoustics.Material:
    def absorption(names: list[str]) -> Signal:
        table = pyroomacoustics.Material(str(random.choice(names))).energy_absorption
        return np.asarray(np.interp(OCTAVES_HZ, table["center_freqs"], table["coeffs"]))

    # Doors, gaps and fittings absorb a little in any room.
    mixed = 0.015 + 0.97 * ((1 - covered) * absorption(bases) + covered * absorption(covers))
    table = {"coeffs": list(np.minimum(mixed, 0.95)), "center_freqs": OCTAVES_HZ}
    return pyroomacoustics.Material(table, random.uniform(0.1, 0.5))


def simulated_responses(random: Random, microphones: int) -> list[Signal]:
    """One random room, from bare to furnished, heard from 0.3 m to as far as it allows."""
    width = log_uniform(random, 2.2, 13)
    size = np.array([width * random.uniform(1, 2.2), width, random.uniform(2.3, 2.8 + 0.3 * width)])
    furnished = random.uniform(0, 0.55) * (random.random() < 0.8)
    materials = {wall: _surface(random, _HARD, _FURNISHINGS, furnished * random.random()) for wall in _WALLS}
    materials["floor"] = _surface(random, _CARPETS if random.random() < 0.4 else _HARD_FLOORS, _FURNISHINGS, furnished)
    materials["ceiling"] = _surface(random, _HARD, _CEILINGS, float(random.random() < 0.4))

    seed = int(random.integers(2**31))
    pyroomacoustics.random.seed(numpy=seed, libroom=seed)
    room = pyroomacoustics.ShoeBox(size, fs=RATE, materials=materials, max_order=3, air_absorption=True)
    room.set_ray_tracing(n_rays=_RAYS, receiver_radius=0.25 * np.prod(size) ** (1 / 3), time_thres=3.0)
    talker = np.r_[random.uniform(_CLEARANCE_M, size[:2] - _CLEARANCE_M), random.uniform(1.1, 1.8)]
    room.add_source(talker)
    for _ in range(microphones):
        towards = random.uniform(_CLEARANCE_M, [*(size[:2] - _CLEARANCE_M), 1.9]) - talker
        room.add_microphone(talker + towards * min(1, log_uniform(random, 0.3, 12) / np.linalg.norm(towards)))
    room.compute_rir()
    return [np.asarray(sources[0], np.float32) for sources in room.rir]
