"""Outline the lungs, their lobes, vessels and opacities, and the fluid beside them."""
