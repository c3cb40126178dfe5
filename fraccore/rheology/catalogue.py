"""The models that have names."""

from fraccore.rheology.network import Group, Network, dashpot, spring, springpot

GEL = "fractional-maxwell-gel"

CATALOGUE: dict[str, Network] = {
    "springpot": springpot(),
    GEL: springpot() - spring(),
    "fractional-maxwell": springpot() - springpot(),
    "fractional-kelvin-voigt": springpot() | springpot(),
    "fractional-zener": (springpot() - spring()) | spring(),
    "fractional-maxwell-liquid": dashpot() - springpot(),
    "fractional-poynting-thomson": (springpot() | spring()) - spring(),
    "fractional-jeffreys": (dashpot() - springpot()) | dashpot(),
    "fractional-burgers": dashpot() - spring() - (springpot() | spring()),
    "andrade": dashpot() - spring() - springpot(),
    "maxwell": dashpot() - spring(),
    "kelvin-voigt": dashpot() | spring(),
    "zener": (dashpot() - spring()) | spring(),
    "poynting-thomson": (dashpot() | spring()) - spring(),
    "jeffreys": (dashpot() - spring()) | dashpot(),
    "burgers": dashpot() - spring() - (dashpot() | spring()),
}

COMMON = tuple(CATALOGUE)[:5]

# A Poynting-Thomson network is the same material as a Zener one, so no data could choose between them.
RANKED = tuple(name for name in CATALOGUE if not name.endswith("poynting-thomson"))


def name_of(network: Network) -> str:
    """The catalogue's name for a network, whatever the order of its parts, or else its notation."""
    return next((name for name, known in CATALOGUE.items() if _sorted(known) == _sorted(network)), str(network))


def _sorted(network: Network) -> str:
    if isinstance(network, Group):
        return f"({network.sign.join(sorted(map(_sorted, network.parts)))})"
    return str(network)
