"""Seeded, procedural towns, rendered as panoramas with exact classes and depth.

Lengths are metres; x points east, y north and z up. The road lies at z = 0.
"""
