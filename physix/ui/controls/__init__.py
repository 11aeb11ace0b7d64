"""Groups of components that tabs are built from."""
