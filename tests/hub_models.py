"""Tiny Transformers models of real architectures, with random weights, saved to a folder."""

from pathlib import Path

CITYSCAPES = ("road", "building", "vegetation", "terrain", "sky", "car")


def save_segformer(folder, labels=CITYSCAPES, always=None, **saving):
    """Give the model's `hf:` name. With `always`, it gives every pixel that label."""
    import torch
    import transformers

    torch.manual_seed(0)
    config = transformers.SegformerConfig(
        depths=[1] * 4,
        hidden_sizes=[8] * 4,
        num_attention_heads=[1] * 4,
        decoder_hidden_size=16,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
    )
    network = transformers.SegformerForSemanticSegmentation(config)
    if always is not None:
        network.decode_head.classifier.bias.data[labels.index(always)] = 1e4
    network.save_pretrained(folder, **saving)
    transformers.SegformerImageProcessor(size={"height": 96, "width": 96}).save_pretrained(folder)
    return f"hf:{Path(folder)}"


def save_mask2former(folder):
    import torch
    import transformers

    torch.manual_seed(0)
    backbone = transformers.SwinConfig(
        embed_dim=8,
        depths=[1] * 4,
        num_heads=[1] * 4,
        window_size=2,
        out_features=["stage1", "stage2", "stage3", "stage4"],
    )
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone,
        **dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim"), 32),
        **dict.fromkeys(("encoder_feedforward_dim", "dim_feedforward"), 32),
        encoder_layers=1,
        decoder_layers=2,
        num_attention_heads=2,
        num_queries=6,
        init_std=0.5,
        id2label=dict(enumerate(CITYSCAPES)),
    )
    transformers.Mask2FormerForUniversalSegmentation(config).save_pretrained(folder)
    transformers.Mask2FormerImageProcessor(size={"height": 64, "width": 64}).save_pretrained(folder)
    return f"hf:{Path(folder)}"
