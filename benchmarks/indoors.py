"""Make the network that tells a room from a street, from timm's MobileNetV3 for ImageNet.

    python -m benchmarks.indoors greenview/models/weights/indoors/network.onnx

Nothing is trained: the network adds up the chances of things that are kept under a roof.
"""

import sys

import numpy as np
import onnx
import timm
import torch
from onnx import helper, numpy_helper

from greenview.models.greenery.scenes import INDOORS_SIDE

# ImageNet's furniture, household goods and dishes. Shops are left out, since streets show them.
INDOOR_THINGS = [
    398, 402, 409, 418, 419, 422, 423, 431, 434, 435, 438, 440, 441, 446, 453, 455, 470, 473, 481,
    482, 485, 487, 492, 493, 495, 499, 503, 504, 505, 508, 512, 516, 520, 521, 526, 527, 528, 530,
    532, 533, 534, 543, 544, 545, 546, 548, 549, 550, 551, 553, 556, 559, 563, 564, 567, 572, 579,
    585, 587, 588, 589, 590, 592, 598, 605, 606, 611, 613, 618, 619, 620, 623, 626, 629, 631, 632,
    644, 647, 648, 650, 651, 659, 662, 664, 666, 669, 673, 674, 681, 688, 692, 696, 700, 709, 710,
    711, 712, 713, 720, 721, 722, 725, 729, 731, 736, 737, 740, 742, 745, 747, 750, 754, 760, 761,
    765, 766, 767, 769, 773, 778, 782, 784, 786, 794, 797, 804, 809, 810, 811, 813, 827, 828, 831,
    844, 845, 846, 848, 849, 850, 851, 854, 857, 859, 861, 868, 876, 878, 881, 882, 883, 891, 892,
    893, 894, 896, 897, 898, 899, 901, 907, 909, 910, 916, 917,
    *range(921, 936), *range(959, 970), 999,
]  # fmt: skip


class Indoors(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.network = timm.create_model("mobilenetv3_small_100.lamb_in1k", pretrained=True)
        self.mean, self.std = (
            255 * torch.tensor(self.network.pretrained_cfg[name]) for name in ("mean", "std")
        )

    def forward(self, pixels):
        scaled = ((pixels[..., :3].float() - self.mean) / self.std).permute(0, 3, 1, 2)
        return self.network(scaled).softmax(dim=1)[:, INDOOR_THINGS].sum(dim=1)


def shrink(graph):
    """Store the large weights in 8 bits. They are widened again when the network is loaded."""
    for tensor in [each for each in graph.initializer if np.prod(each.dims) > 20_000]:
        weights, name = numpy_helper.to_array(tensor), tensor.name
        steps = abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True) / 127 + 1e-12
        graph.initializer.remove(tensor)
        graph.initializer.extend(
            [
                numpy_helper.from_array((weights / steps).round().astype(np.int8), f"{name}.8"),
                numpy_helper.from_array(steps, f"{name}.step"),
            ]
        )
        graph.node.insert(0, helper.make_node("Mul", [f"{name}.32", f"{name}.step"], [name]))
        graph.node.insert(
            0, helper.make_node("Cast", [f"{name}.8"], [f"{name}.32"], to=onnx.TensorProto.FLOAT)
        )


if __name__ == "__main__":
    path = sys.argv[1]
    example = torch.zeros(1, INDOORS_SIDE, INDOORS_SIDE, 4, dtype=torch.uint8)
    torch.onnx.export(
        Indoors().eval(), (example,), path, input_names=["pixels"], opset_version=17, dynamo=False
    )
    model = onnx.load(path)
    shrink(model.graph)
    onnx.save(model, path)
