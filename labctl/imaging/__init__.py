"""What the images of exhibits hold: their palettes, and the hand that painted them. It needs no daemon."""
