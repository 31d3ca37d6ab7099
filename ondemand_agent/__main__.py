"""`python -m ondemand_agent` is the `ondemand` command."""

from ondemand_agent.cli import app

if __name__ == "__main__":
    app(prog_name="ondemand")
