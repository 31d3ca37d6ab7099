"""Runs trials, stores them, and turns their results into tables and pictures. It knows no problem and no agent."""
