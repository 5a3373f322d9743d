"""A rule-based stand-in for a provider, served over loopback HTTP on both wires."""
