"""Plots as Plotly's JSON. Plotly reads markup, so of users' text only ids and units go in, which can hold none."""
