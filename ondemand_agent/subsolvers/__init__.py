"""The subsolvers that come with the library."""
