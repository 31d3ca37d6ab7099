"""The steps seen: how they are encoded, kept in memory and kept on disk."""
