"""A small renderer for people in front of an RGB-D camera.

Lengths are millimetres. x runs to the picture's right, y down and z away from the camera.
"""
