"""Blocks of constant curvature, and how they are recognised."""
