"""Decides what of the library may leave the workspace, or be shown to whom."""
