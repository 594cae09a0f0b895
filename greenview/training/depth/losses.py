"""What the compact depth network is trained to reduce."""

import math

import torch
from torch import Tensor

from greenview.models.depth.maps import FAR_M

_BINS, _NEAREST_BIN_M = 10, 2.0
_TRAFFIC_WEIGHT = 3.0
_EDGE_STRIDES, _EDGE_WEIGHT = (2, 6), 0.2


def depth_loss(log_depth: Tensor, true_m: Tensor) -> Tensor:
    """Give the error in the logarithm of depth, balanced over distance, and in its steps.

    Every picture counts alike, however sparse its points.
    """
    known = ~true_m.isnan()
    truth = true_m.nan_to_num(1.0).log()
    error = log_depth - truth
    # All beyond the limit reads as the limit.
    error = torch.where(true_m >= FAR_M, error.clamp(max=0), error) * known
    # Vehicles fill little of a render, and would be smoothed into the street behind them.
    traffic = torch.where(true_m[:, :1] < 0.8 * true_m[:, 1:], _TRAFFIC_WEIGHT, 1)
    # A relative error: missing a near thing costs more than inventing one.
    relative = torch.where(error > 0, error + 0.5 * error.clamp(max=2).square(), -error)
    loss = _mean_of_pictures(relative, distance_weights(truth, known) * traffic)
    for stride in _EDGE_STRIDES:
        coarse, there = error[..., ::stride, ::stride], known[..., ::stride, ::stride]
        for axis in (2, 3):
            both = there.narrow(axis, 1, there.shape[axis] - 1)
            both = both & there.narrow(axis, 0, there.shape[axis] - 1)
            loss = loss + _EDGE_WEIGHT * _mean_of_pictures(coarse.diff(dim=axis).abs(), both)
    return loss


def distance_weights(log_depth: Tensor, known: Tensor) -> Tensor:
    """Weigh a pixel by one over the root of how many in its picture lie about as far away.

    Most of a panorama is the road within a few metres, which would otherwise decide the loss.
    """
    reach = (log_depth - math.log(_NEAREST_BIN_M)) / math.log(FAR_M / _NEAREST_BIN_M)
    bins = (reach * _BINS).long().clamp(0, _BINS - 1).flatten(1)
    # Counted on a sample, whose stride is odd so that it does not keep to the same columns.
    sample, sampled = bins[:, None, ::7], known.flatten(1)[:, None, ::7]
    counts = ((sample == torch.arange(_BINS, device=bins.device)[:, None]) & sampled).sum(2)
    floor = 1 + 0.01 * counts.sum(1, keepdim=True)
    return (counts + floor).rsqrt().gather(1, bins).view(known.shape) * known


def _mean_of_pictures(values: Tensor, weights: Tensor) -> Tensor:
    axes = (1, 2, 3)
    return ((values * weights).sum(axes) / weights.sum(axes).clamp(min=1e-6)).mean()
