"""Run Munseo's and DVC's commands in a workspace, and receive what they post to a webhook."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any


def run(folder: Path, module: str, *words: str) -> None:
    """Run `python -m module words` in the folder. It prints to standard error, so a benchmark's table stands alone."""
    subprocess.run([sys.executable, "-m", module, *words], cwd=folder, check=True, stdout=sys.stderr)


def listen_as_webhook() -> list[dict[str, Any]]:
    """Listen on loopback, as the webhook of every later command. Returns a list that gains each post."""
    posts = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    os.environ["MUNSEO_WEBHOOK"] = f"http://127.0.0.1:{server.server_port}"
    return posts
