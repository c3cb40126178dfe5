"""What the three jobs share: least squares, intervals, the weak form and network training."""
