import copy

import torch
from torch import nn

from greenview.models.folder import open_model
from greenview.models.greenery.networks import load_network
from greenview.training.convolutions import quick_convolutions
from greenview.training.loop import fit_random_batches
from greenview.training.soap import Soap


def test_soap_fits_correlated_inputs_better_than_adam():
    torch.manual_seed(0)
    mixing = torch.linalg.qr(torch.randn(16, 16))[0] * torch.logspace(0, -2, 16)[:, None]
    truth, start, errors = torch.randn(16, 8) / 4, nn.Linear(16, 8), []
    for method in ({"method": Soap}, {}):
        network = copy.deepcopy(start)

        def loss(network=network):
            inputs = torch.randn(64, 16) @ mixing
            return (network(inputs) - inputs @ truth).square().mean()

        fit_random_batches("line", network, 0.02, [loss], 600, **method)
        errors.append((network.weight.T - truth).norm())
    assert errors[0] < errors[1] / 2


def test_folded_normalisation_changes_no_answer_and_no_statistic():
    torch.manual_seed(0)
    network = load_network(open_model("default"))
    pixels = torch.randint(256, (2, 64, 64, 4), dtype=torch.uint8)
    plain = network(pixels)
    with quick_convolutions(network.train(), trained=True):
        torch.testing.assert_close(network(pixels), plain, atol=1e-2, rtol=1e-3)
    assert torch.equal(network.eval()(pixels), plain)
