"""`fraccore app`: the dashboard, for this machine's user alone."""

import argparse
import os
from typing import Any

from fraccore._folders import app_folder
from fraccore.files.limits import MAX_BYTES


def add_commands(commands: argparse._SubParsersAction) -> None:
    command = commands.add_parser("app", help="Open the dashboard.", description="Open the dashboard.")
    command.add_argument("--port", type=int, metavar="N", help="default: the first free one from 8501")
    command.add_argument("--no-browser", action="store_true", help="only print the address")
    command.set_defaults(run=_serve)


def _serve(options: dict[str, Any]) -> int:
    from streamlit.web import cli

    os.environ["FRACCORE_PRIVATE"] = "1"
    # Flags outrank the environment and every config file, so nothing else can open this server up.
    flags = [
        "--server.address=127.0.0.1",
        "--server.allowedHosts=127.0.0.1",
        "--server.allowedHosts=localhost",
        "--browser.gatherUsageStats=false",
        f"--server.maxUploadSize={MAX_BYTES // 10**8 * 100}",
        f"--server.headless={options['no_browser']}",
        *([f"--server.port={options['port']}"] if options["port"] else []),
    ]
    return cli.main(["run", str(app_folder() / "app.py"), *flags], standalone_mode=False) or 0
