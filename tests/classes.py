"""Sets of classes for test models."""

FIVE = ("other", "greenery", "sky", "building", "ground")
# Neither in the order of their codes, nor in any order that a shipped model has.
SEVEN = ("sky", "grass", "dormant", "ground", "other", "tree", "building")
