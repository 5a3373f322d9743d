import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dcbench.tasks import TaskConfig, load_task


@pytest.fixture
def load(tmp_path):
    """Write a file, if given its content, and load it as a task."""

    def load(filename, content=None, **options):
        if content is not None:
            (tmp_path / filename).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_task(TaskConfig(name="mine", path=filename, **options), tmp_path, None)

    return load


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    """A loopback server in place of every download address, and an empty cache."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers["Authorization"]))
            body = server.files.get(self.path, b"")
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(len(body) + server.missing_bytes))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.missing_bytes = {}, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("DCBENCH_DOWNLOAD_URL", server.url)
        monkeypatch.setenv("DCBENCH_CACHE_DIR", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
