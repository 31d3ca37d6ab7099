"""Results as rows, files, text for a terminal and a report."""
