"""Small networks, and their training in chunks that stay on the device."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from fraccore.data import Monitor, Progress

Model = TypeVar("Model")

ADAM = optax.scale_by_adam()


class SwishNetwork(eqx.Module):
    """A fully connected network in float32. Points lie along the last axis, which is the fast way round."""

    weights: list[Array]
    biases: list[Array]

    def __init__(self, inputs: int, width: int, depth: int, key: PRNGKeyArray) -> None:
        shapes = [(rows, columns) for columns, rows in itertools.pairwise([inputs, *[width] * depth, 1])]
        draw, keys = jax.nn.initializers.glorot_normal(), jax.random.split(key, len(shapes))
        self.weights = [draw(key, shape, jnp.float32) for key, shape in zip(keys, shapes, strict=True)]
        self.biases = [jnp.zeros((rows, 1), jnp.float32) for rows, _ in shapes]

    def __call__(self, x: Float[Array, "inputs points"]) -> Float[Array, " points"]:
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = jnp.matmul(weight, jax.nn.swish(x) if layer else x, precision="highest") + bias
        return x[0]


def train(
    loss: Callable[[Model, Any, PRNGKeyArray], Array],
    model: Model,
    data: Any,
    *,
    steps: int,
    key: PRNGKeyArray,
    describe: Callable[[Model], Progress],
    monitor: Monitor,
    rates: tuple[float, float] = (2.5e-3, 2.5e-6),
    optimiser: optax.GradientTransformation = ADAM,
    chunk: int = 250,
) -> tuple[Model, dict[str, np.ndarray]]:
    """Minimise `loss(model, data, key)` with a cosine schedule between `rates`. The defaults are the paper's.

    After each chunk, `describe(model)` supplies the stage, values and curves to report.
    Returns the model and the trace of "step", "loss" and those values.
    """
    state, rows = optimiser.init(model), []
    for first in range(0, steps, chunk):
        last = min(first + chunk, steps)
        model, state, mean_loss = _steps(
            loss, optimiser, model, state, data, key, np.array([first, last, steps]), np.array(rates)
        )
        seen = describe(model)
        rows.append({"step": last, "loss": float(mean_loss), **seen.values})
        monitor(Progress(last / steps, seen.stage, rows[-1], seen.curves))
    return model, {name: np.array([row[name] for row in rows]) for name in rows[0]}


def named_weights(model: Any) -> Mapping[str, np.ndarray]:
    """A model's arrays by their paths, as a result keeps them."""
    leaves = jax.tree_util.tree_leaves_with_path(model)
    return {jax.tree_util.keystr(path, simple=True, separator="."): np.asarray(leaf) for path, leaf in leaves}


@eqx.filter_jit
def _steps(
    loss: Callable,
    optimiser: optax.GradientTransformation,
    model: Any,
    state: Any,
    data: Any,
    key: PRNGKeyArray,
    counts: Int[np.ndarray, " 3"],
    rates: Float[np.ndarray, " 2"],
) -> tuple[Any, Any, Array]:
    first, last, total = counts

    def step(index: Array, carry: tuple) -> tuple:
        model, state, summed = carry
        value, gradient = jax.value_and_grad(loss)(model, data, jax.random.fold_in(key, index))
        direction, state = optimiser.update(gradient, state)
        # Written out, since Optax's schedule would compile again for each number of steps.
        rate = rates[1] + (rates[0] - rates[1]) * (1 + jnp.cos(jnp.pi * index / total)) / 2
        model = jax.tree.map(lambda value, change: value - rate.astype(value.dtype) * change, model, direction)
        return model, state, summed + value

    model, state, summed = jax.lax.fori_loop(first, last, step, (model, state, jnp.zeros(())))
    return model, state, summed / (last - first)
