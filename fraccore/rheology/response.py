"""Any response of any network, with its derivatives. The network and the tests are data, so one program serves all.

Every response is Im Σ w M(z / t)^±1 over a few nodes z: Talbot's contour in time, and the single node i for a
sweep, whose t is 1 / ω.
"""

import enum

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Complex, Float, Int

from fraccore.calculus import talbot_contour
from fraccore.fitting.padding import bucket, pad
from fraccore.rheology.model import Model, Point


class Response(enum.IntEnum):
    RELAXATION_MODULUS = 0
    CREEP_COMPLIANCE = 1
    STORAGE_MODULUS = 2
    LOSS_MODULUS = 3
    MEAN_MODULUS = 4  # of G from 0 to t: the stress at the end of a ramp to unit strain
    MEAN_COMPLIANCE = 5


ROWS = 64
_NODES, _WEIGHTS = talbot_contour(12)
_EVEN = np.full(len(_NODES), 1 / len(_NODES))
_TABLE = np.stack([_WEIGHTS / _NODES] * 2 + [1j * _EVEN, _EVEN] + [_WEIGHTS / _NODES**2] * 2, axis=1)
_FLOOR = 1e-10  # An exponential tail sinks below the contour's error, and would take a logarithm with it.


@jax.jit
def respond(
    joints: Int[Array, "joints elements"],
    elements: Float[Array, " 2*elements"],
    kind: Int[Array, " rows"],
    log_time: Float[Array, " rows"],
) -> tuple[Float[Array, " rows"], Float[Array, "rows 2*elements"]]:
    """The positive responses, and their derivatives in each element's log coefficient and order."""
    sweep = (kind == Response.STORAGE_MODULUS) | (kind == Response.LOSS_MODULUS)
    inverse = (kind == Response.CREEP_COMPLIANCE) | (kind == Response.MEAN_COMPLIANCE)
    size, order, log_nodes = elements[0::2, None, None], elements[1::2, None, None], np.log(_NODES)[:, None]
    phases = jnp.where(sweep, jnp.exp(0.5j * np.pi * order), jnp.exp(order * log_nodes))
    moduli = jnp.exp(size - order * log_time) * phases
    present = joints.any(0).at[0].set(True)[:, None, None]
    (moduli, shares), _ = jax.lax.scan(_join, (moduli, jnp.where(present, jnp.ones_like(moduli), 0)), joints)
    response = jnp.where(inverse, _reciprocal(moduli[0]), moduli[0])
    terms = jnp.asarray(_TABLE)[:, kind] * response
    log_s = jnp.where(sweep, 0.5j * np.pi, log_nodes) - log_time
    slopes = jnp.stack([(terms * shares).imag.sum(1), (terms * shares * log_s).imag.sum(1)], axis=1)
    value = jnp.hypot(terms.imag.sum(0), _FLOOR * jnp.abs(response[0]))
    return value, (jnp.where(inverse, -1, 1) * slopes.reshape(len(elements), -1)).T


def evaluate(
    model: Model, point: Point, kind: Int[np.ndarray, " rows"], log_time: Float[np.ndarray, " rows"]
) -> tuple[Float[np.ndarray, " rows"], Float[np.ndarray, "rows 2*elements"]]:
    """`respond` for any number of rows, with derivatives in the model's named parameters."""
    slots, rows = slots_for(model), -(-len(kind) // ROWS) * ROWS
    joints, elements = padded_joints(model, slots), pad(model.chart @ point, 2 * slots, 0)
    blocks = zip(pad(kind, rows).reshape(-1, ROWS), pad(log_time, rows).reshape(-1, ROWS), strict=True)
    values, slopes = zip(*[respond(joints, elements, *block) for block in blocks], strict=True)
    return np.concatenate(values)[: len(kind)], np.concatenate(slopes)[: len(kind), : len(point)] @ model.chart


def slots_for(model: Model) -> int:
    return bucket(len(model.joints) + 1, smallest=4, growth=3)


def padded_joints(model: Model, slots: int) -> Int[np.ndarray, "slots-1 slots"]:
    """A joint of zeros does nothing, and an element in no joint has no effect."""
    joints = np.zeros((slots - 1, slots), int)
    joints[: len(model.joints), : len(model.joints) + 1] = model.joints
    return joints


def _join(state: tuple[Array, Array], joint: Int[Array, " elements"]) -> tuple[tuple[Array, Array], None]:
    """For each element: the modulus M of the part that now holds it, and its share d log M / d log modulus."""
    moduli, shares = state
    series, sides = joint.min() < 0, jnp.abs(joint)[:, None, None]
    left, right = moduli[jnp.argmax(sides == 1)], moduli[jnp.argmax(sides == 2)]
    fraction = left * _reciprocal(left + right)
    moduli = jnp.where(sides == 0, moduli, jnp.where(series, fraction * right, left + right))
    shares *= jnp.where(sides == 0, 1, jnp.where((sides == 1) != series, fraction, 1 - fraction))
    return (moduli, shares), None


def _reciprocal(z: Complex[Array, "..."]) -> Complex[Array, "..."]:
    # Complex division guards against overflow at several times the cost.
    return z.conj() * (1 / (z.real**2 + z.imag**2))
