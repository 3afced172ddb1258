"""A dry run: the real pipeline on the counting arithmetic, from the public sizes alone."""

import math
from dataclasses import dataclass

import msgspec
import numpy as np

from faircut.core.errors import InputError
from faircut.runtime.context import RunContext
from faircut.secure.arithmetic.counting import CountingArithmetic
from faircut.secure.arithmetic.permutations import Route
from faircut.secure.arithmetic.values import PARTIES, Secret
from faircut.secure.channel.tls import Purpose
from faircut.secure.linalg.eigensolver import CHECKPOINTS
from faircut.secure.linalg.sparse import compute_route_length
from faircut.secure.study.computation import cluster_inputs, match_inputs
from faircut.secure.study.packets import SharedInput, get_layout, get_matrix_shapes, get_route_owner
from faircut.secure.study.schema import Study

# Measured with one core of an AMD EPYC per party.
_SECONDS_PER_BYTE, _SECONDS_PER_MULTIPLICATION, _SECONDS_PER_ROUND = 2.5e-9, 0.6e-9, 1e-4
_BASELINE_MEMORY_BYTES = 150e6
# The fraction of all traffic that crosses the busiest link in its busier direction.
_BOTTLENECK_FRACTION = 0.5
_COUNTED_CHECKPOINT_COUNT = 4


@dataclass(frozen=True)
class Forecast:
    """The cost of a run whose eigensolver stops after `n_products`.

    Attributes
    ----------
    n_products : int
    traffic : int
        Bytes, of all members together.
    rounds : int
    memory : int
        Bytes, at the party that needs the most.
    seconds : float
    if_skewed : Forecast or None
        With differential privacy: the cost if the clustering is repeated with estimated groups.
    """

    n_products: int
    traffic: int
    rounds: int
    memory: int
    seconds: float
    if_skewed: Forecast | None = None


def estimate(
    study: Study,
    round_trip: float = 20.0,
    bandwidth: float = 100.0,
    *,
    context: RunContext | None = None,
) -> list[Forecast]:
    """Predict the cost of a run. No data, key or network is needed.

    Parameters
    ----------
    study : Study
    round_trip : float
        Between two parties, in milliseconds.
    bandwidth : float
        Of each party's link, in Mbit/s per direction.
    context : RunContext, optional

    Returns
    -------
    list of Forecast
        One per checkpoint at which the solver may stop, since that depends on the data.
    """
    if not (0 <= round_trip < math.inf and bandwidth > 0):
        raise InputError(
            f"round_trip must be ≥ 0 and bandwidth > 0; got {round_trip} and {bandwidth}."
        )
    context = context or RunContext()
    packet_bytes = np.zeros((len(study.members), 3), dtype=np.int64)
    for sender, party in np.ndindex(packet_bytes.shape):
        for purpose in (Purpose.UPLOAD_IDS, Purpose.UPLOAD_DATA):
            for shape, dtype in get_layout(study, sender, party, purpose).values():
                packet_bytes[sender, party] += math.prod(shape) * dtype.itemsize
    upload_bytes = packet_bytes.sum() - packet_bytes[:3].trace()
    stops = [stop for stop in CHECKPOINTS if stop < study.most_products] + [study.most_products]

    def forecast_stops(is_skewed: bool, alternatives: list[Forecast]) -> list[Forecast]:
        counted = [
            count_run(study, x, is_skewed, context) for x in stops[:_COUNTED_CHECKPOINT_COUNT]
        ]
        memory = _BASELINE_MEMORY_BYTES + 3 * (
            packet_bytes.sum(0).max() + counted[0].max_step_bytes
        )
        forecasts = []
        for index, (traffic, rounds, multiplications) in enumerate(_extrapolate(counted, stops)):
            traffic += upload_bytes
            seconds = rounds * (round_trip / 2000 + _SECONDS_PER_ROUND)
            seconds += traffic * (_BOTTLENECK_FRACTION * 8e-6 / bandwidth + _SECONDS_PER_BYTE)
            seconds += multiplications * _SECONDS_PER_MULTIPLICATION
            costs = int(traffic), int(rounds), int(memory), float(seconds)
            forecasts.append(Forecast(stops[index], *costs, *alternatives[index : index + 1]))
        return forecasts

    return forecast_stops(False, forecast_stops(True, []) if study.privacy else [])


def count_run(study: Study, stop: int, is_skewed: bool, context: RunContext) -> CountingArithmetic:
    """Count a run that opens labels after `stop` products, without the input packets."""
    study = msgspec.structs.replace(study, most_products=stop, open_unconverged=True)
    arithmetic = CountingArithmetic(["bounds met", *["skewed"] * is_skewed])

    def create_inputs(purpose: Purpose) -> list[SharedInput]:
        inputs = []
        for sender, member in enumerate(study.members):
            matrices = {
                name: Secret(arithmetic, arithmetic.share_public(np.broadcast_to(0, shape)), 0)
                for name, shape in get_matrix_shapes(study, sender, purpose).items()
            }
            length = compute_route_length(study.n, member.edge_cap)
            route = Route(length, get_route_owner(sender), ()) if member.edge_cap else None
            inputs.append(SharedInput(matrices, route))
        return inputs

    outputs: list[tuple[int, Secret]] = []
    if study.id_caps and (
        matching := match_inputs(study, create_inputs(Purpose.UPLOAD_IDS), context)
    ):
        outputs += matching[0].items()
    inputs = create_inputs(Purpose.UPLOAD_DATA)
    outputs += cluster_inputs(arithmetic, study, inputs, None, context)[1].items()
    for recipient, output in outputs:
        arithmetic.open_secret(output, "output", [recipient] if recipient in PARTIES else PARTIES)
    return arithmetic


def _extrapolate(counted: list[CountingArithmetic], stops: list[int]) -> list[np.ndarray]:
    """Each later stage costs a constant for its checkpoint, plus a constant per product."""
    totals = [np.array([x.byte_count, x.round_count, x.multiplication_count]) for x in counted]
    lengths = np.diff(stops)
    for length in lengths[len(counted) - 1 :]:
        second, third = np.diff(totals[1:4], axis=0)
        slope = (third - second) / (lengths[2] - lengths[1])
        totals.append(totals[-1] + third + slope * (length - lengths[2]))
    return totals
