"""What samples show with no law: noise, period, glitches, rates, a window, thinning."""
