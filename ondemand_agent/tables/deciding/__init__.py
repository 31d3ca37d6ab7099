"""One item at a time: its timeline as the agent's declarations, and the agent's answers as advice.

record    the timeline of what the table says
track     a branch of it, in which other decisions are played out
lever     a decision whose effect is learned, as a price's is and an order's is not
level     an outcome that carries over a closed period, as a temperature does
position  a decision's value, counted in its steps or among its choices
"""
