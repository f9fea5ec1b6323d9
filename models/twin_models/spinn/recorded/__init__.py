"""The SPINN on real records, whose load, damping and initial state are unknown.

The correlation of a structure's response obeys the unloaded, damped equation in space and lag. Each mode is
one rank of that field, and the stiffness is a parameter of the equation that all of them share.
"""
