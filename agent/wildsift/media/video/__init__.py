"""Clips: a few sampled frames, which then take the way of pictures.

`decode` is imported on first use, which spares a station without clips the memory of FFmpeg.
"""
