"""How precise a condition's mean will be, for so many trials and observers, under each procedure."""
