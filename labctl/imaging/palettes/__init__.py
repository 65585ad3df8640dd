"""Palettes of photographs: pixels → histogram → background → each image's colours → the collection's."""
