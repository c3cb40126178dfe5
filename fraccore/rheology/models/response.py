"""Any response of any network, with its derivatives. The network and the tests are data, so one program serves all.

Every response is Im Σ w M(z / t)^±1 over a few nodes z: Talbot's contour in time, and the single node i for a
sweep, whose t is 1 / ω.
"""

import enum
import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from fraccore.calculus import talbot_contour
from fraccore.calculus.special import reciprocal
from fraccore.inference.padding import bucket, pad
from fraccore.rheology.models.model import Model, Point


class Response(enum.IntEnum):
    RELAXATION_MODULUS = 0
    CREEP_COMPLIANCE = 1
    STORAGE_MODULUS = 2
    LOSS_MODULUS = 3
    MEAN_MODULUS = 4  # of G from 0 to t: the stress at the end of a ramp to unit strain
    MEAN_COMPLIANCE = 5


ROWS = 64
_BLOCKS = 256  # of so many rows, in one call of a specialised program
_NODES, _WEIGHTS = talbot_contour(12)
_EVEN = np.full(len(_NODES), 1 / len(_NODES))
_TABLE = np.stack([_WEIGHTS / _NODES] * 2 + [1j * _EVEN, _EVEN] + [_WEIGHTS / _NODES**2] * 2, axis=1)
_FLOOR = 1e-10  # An exponential tail sinks below the contour's error, and would take a logarithm with it.


def is_sweep(kind: Any) -> Any:
    return (kind == Response.STORAGE_MODULUS) | (kind == Response.LOSS_MODULUS)


def respond(
    joints: Int[Array | np.ndarray, "joints 3"],
    elements: Float[Array, " 2*elements"],
    kind: Int[Array, " rows"],
    log_time: Float[Array, " rows"],
    sweeps: bool = False,
) -> tuple[Float[Array, " rows"], Float[Array, "rows 2*elements"]]:
    """The positive responses, and their derivatives in each element's log coefficient and order.

    If all the rows are of `sweeps`, one node does the work of the contour's twelve.
    """
    nodes = 1 if sweeps else len(_NODES)
    compliance = (kind == Response.CREEP_COMPLIANCE) | (kind == Response.MEAN_COMPLIANCE)
    sweep, inverse = (True, False) if sweeps else (is_sweep(kind), compliance)
    # A loop of one pass is inlined, after which XLA would repeat the contour's work for every derivative.
    passes = jnp.pad(joints, ((0, 1), (0, 0))) if len(joints) == 1 and not sweeps else jnp.asarray(joints)
    size, order, log_nodes = elements[0::2, None, None], elements[1::2, None, None], np.log(_NODES[:nodes, None])
    phases = jnp.where(sweep, jnp.exp(0.5j * np.pi * order), jnp.exp(order * log_nodes))
    moduli, fractions = jax.lax.scan(_join, jnp.exp(size - order * log_time) * phases, passes)
    response = jnp.where(inverse, reciprocal(moduli[0]), moduli[0])
    terms = jnp.asarray(_TABLE[:nodes] * (len(_NODES) / nodes))[:, kind] * response
    whole = _put(jnp.zeros_like(moduli), 0, terms)
    shares, _ = jax.lax.scan(_share, whole, (passes, fractions), reverse=True)
    log_s = jnp.where(sweep, 0.5j * np.pi, log_nodes) - log_time
    jacobian = jnp.stack([shares.imag.sum(1), (shares * log_s).imag.sum(1)], axis=1)
    value = jnp.sqrt(terms.imag.sum(0) ** 2 + _FLOOR**2 * (response[0].real ** 2 + response[0].imag ** 2))
    return value, (jnp.where(inverse, -1, 1) * jacobian.reshape(len(elements), -1)).T


_respond = jax.jit(respond)


@functools.partial(jax.jit, static_argnums=(0, 4))
def _respond_to_stack(model: Model, elements: Array, kind: Array, log_time: Array, sweeps: bool) -> tuple:
    return jax.vmap(functools.partial(respond, model.joints, sweeps=sweeps))(elements, kind, log_time)


def evaluate(
    model: Model, point: Point, kind: Int[np.ndarray, " rows"], log_time: Float[np.ndarray, "*stack rows"]
) -> tuple[Float[np.ndarray, "*stack rows"], Float[np.ndarray, "*stack rows 2*elements"]]:
    """`respond` for any number of rows, with derivatives in the model's named parameters."""
    stack, size, count = point.shape[:-1], len(model.reparametrisation), -(-len(kind) // ROWS)
    rows = np.minimum(np.arange(count * ROWS), len(kind) - 1)
    elements = model.elements_at(point).reshape(-1, size).repeat(count, 0)
    kinds, times = np.resize(kind[rows], (len(elements), ROWS)), log_time[..., rows].reshape(-1, ROWS)
    if model.specialised and stack:
        blocks = (pad(one, -(-len(one) // _BLOCKS) * _BLOCKS) for one in (elements, kinds, times))
        calls = zip(*(one.reshape(-1, _BLOCKS, one.shape[1]) for one in blocks), strict=True)
        found = [_respond_to_stack(model, *call, bool(is_sweep(kind).all())) for call in calls]
    else:
        slots = slots_for(model)
        joints, calls = pad(model.joints, slots - 1, 0), zip(pad(elements.T, 2 * slots, 0).T, kinds, times, strict=True)
        found = [_respond(joints, *call) for call in calls]
    values, jacobian = (np.concatenate(part) for part in zip(*found, strict=True))
    values, jacobian = (
        values.ravel()[: times.size],
        jacobian.reshape(values.size, -1)[: times.size, :size] @ model.reparametrisation,
    )
    return values.reshape(*stack, -1)[..., : len(kind)], jacobian.reshape(*stack, -1, size)[..., : len(kind), :]


def slots_for(model: Model) -> int:
    """A joint of zeros does nothing, and an element in no joint has no effect."""
    return bucket(len(model.joints) + 1, smallest=4)


def _join(moduli: Array, joint: Int[Array, " 3"]) -> tuple[Array, Array]:
    """The joined part's modulus M takes the place of its left part's. Also d log M / d log of the latter."""
    left, right, series = moduli[joint[0]], moduli[joint[1]], joint[2] == 1
    fraction = left * reciprocal(left + right)
    joined = jnp.where(joint[1] == 0, left, jnp.where(series, fraction * right, left + right))
    return _put(moduli, joint[0], joined), jnp.where(joint[1] == 0, 1, jnp.where(series, 1 - fraction, fraction))


def _share(shares: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
    """Hand a part's share of the response down to the two parts that it was joined from."""
    joint, fraction = step
    whole = shares[joint[0]]
    return _put(_put(shares, joint[1], whole * (1 - fraction)), joint[0], whole * fraction), None


def _put(parts: Array, index: Array | int, part: Array) -> Array:
    """As `parts.at[index].set(part)`, but XLA can fuse and vectorise it."""
    return jnp.where(jnp.arange(len(parts))[:, None, None] == index, part, parts)
