"""Saliency methods with their pre- and post-processing."""

from dmssn.models.base import Model
from dmssn.models.loading import load_model

__all__ = ["Model", "load_model"]
