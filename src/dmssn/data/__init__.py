"""Data sets, the scene cache, augmentation and the scene simulator."""
