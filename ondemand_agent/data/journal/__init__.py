"""The file that keeps every observed step. docs/journal.md specifies its format."""

from ondemand_agent.data.journal.entries import Entry
from ondemand_agent.data.journal.file import Journal
from ondemand_agent.data.journal.keys import key_text, latest_key

__all__ = ["Entry", "Journal", "key_text", "latest_key"]
