"""What puts a trial's stimulus before the observer: the cabinets' lamps, the pad, or the operator's hand."""
