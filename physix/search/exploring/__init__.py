"""Where the work goes: from first guesses to ever better laws."""
