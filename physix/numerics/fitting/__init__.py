"""Nonlinear least squares for differential equations. `fitter.fit_equation` is the way in."""
