"""The `ondemand` command."""

from ondemand_agent.cli.commands import app

__all__ = ["app"]
