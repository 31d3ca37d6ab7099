"""The file that keeps every observed step. docs/journal.md specifies its format."""

from ondemand_agent.data.journal.entries import Entry
from ondemand_agent.data.journal.file import Journal
from ondemand_agent.data.journal.keys import key_order, key_text

__all__ = ["Entry", "Journal", "key_order", "key_text"]
