"""Tiny backbones, in place of the 90 MB ones. The kept weights fit only these very shapes."""

from timm.models import BasicBlock, ResNet, VisionTransformer, register_model

_COLOURS = {"mean": (0.5, 0.5, 0.5), "std": (0.25, 0.25, 0.25)}


@register_model
def vit_released(img_size=32, **_):
    network = VisionTransformer(img_size, 8, num_classes=0, embed_dim=16, depth=2, num_heads=2)
    network.pretrained_cfg = _COLOURS
    return network


@register_model
def resnet_released(num_classes=0, **_):
    network = ResNet(BasicBlock, (1, 1, 1, 1), num_classes, channels=(8, 8, 8, 8))
    network.pretrained_cfg = _COLOURS
    return network
