import torch

from greenview.training.loop import fit, segmentation_loss


def test_unlabelled_pixels_give_no_gradient() -> None:
    logits = torch.zeros(1, 5, 2, 2, requires_grad=True)
    targets = torch.zeros(1, 5, 8, 8)
    targets[:, 1, :4] = 1
    segmentation_loss(logits, targets).backward()
    assert (logits.grad[0, 1, 0] < 0).all()
    assert not logits.grad[0, :, 1].any()


def test_each_parameter_learns_at_its_own_rate() -> None:
    line = torch.nn.Linear(1, 1)
    slope = line.weight.item()
    rates = [(line.weight, 0.0), (line.bias, 0.2)]
    fit("line", line, rates, [lambda: (line(torch.ones(1)) - 3).square().sum()], 150)
    assert line.weight.item() == slope
    assert abs(line(torch.ones(1)).item() - 3) < 0.05
