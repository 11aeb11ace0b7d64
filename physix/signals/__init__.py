"""Signal analysis that needs no law: noise, periods, glitches, events, smoothing and thinning."""
