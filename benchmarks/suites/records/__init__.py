"""Decisions from real records: next-day orders, stock with a lead time, and weekly prices."""
