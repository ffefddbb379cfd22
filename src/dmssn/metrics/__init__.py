"""Scores for saliency maps, detections and classifications."""

from dmssn.metrics.classes import classification
from dmssn.metrics.maps import saliency
from dmssn.metrics.targets import detection

__all__ = ["classification", "detection", "saliency"]
