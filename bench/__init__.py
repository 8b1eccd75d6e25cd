"""Measures weir beside its peers. Started by ./dev bench."""
