"""The model as a problem to solve, and the subsolvers that come with the library."""
