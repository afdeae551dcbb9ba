"""Usage: server.py PORT FOLDER

Serves ClickHouse's embedded engine on loopback, with as much of the HTTP interface as the exporter uses.
"""

import re
import struct
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from chdb.session import Session

folder = Path(sys.argv[2])
session = Session(str(folder / "database"))


def text(value: str) -> bytes:
    return bytes([len(value)]) + value.encode()


def hello() -> bytes:
    """Answers the client's first query with protocol revision 0, whose Native format is the one that chdb writes."""
    block_info, rows, plain = b"\x01\x00\x02\xff\xff\xff\xff\x00", 1, b"\x00"
    version = session.query("SELECT version()", "RawBLOB").bytes().decode()
    columns = [("String", text("chdb")), ("String", text(version)), ("UInt32", struct.pack("<I", 0)), ("String", text("UTC"))]
    return block_info + bytes([len(columns), rows]) + b"".join(text(f"c{i}") + text(kind) + plain + value for i, (kind, value) in enumerate(columns))


def answer(options: dict[str, str], body: bytes) -> bytes:
    if "query" in options:
        block = folder / "block"
        block.write_bytes(body)
        return session.query(re.sub(r"FORMAT Native\s*$", f"FROM INFILE '{block}' FORMAT Native", options["query"])).bytes()
    if body.startswith(b"SELECT displayName()"):
        return hello()
    parameters = {key.removeprefix("param_"): value for key, value in options.items() if key.startswith("param_")}
    return session.query(body.decode(), options["default_format"], params=parameters).bytes()


class Handler(BaseHTTPRequestHandler):
    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Stays quiet, since the client reports what fails."""

    def body(self) -> bytes:
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers["Content-Length"]))
        chunks = []
        while True:
            size = int(self.rfile.readline(), 16)
            chunks.append(self.rfile.read(size + len(b"\r\n"))[:size])
            if size == 0:
                return b"".join(chunks)

    def do_POST(self) -> None:
        try:
            status, reply = 200, answer(dict(parse_qsl(urlsplit(self.path).query)), self.body())
        except Exception as error:
            status, reply = 500, str(error).encode()
        self.send_response(status)
        self.end_headers()
        self.wfile.write(reply)


server = HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
print("ready", flush=True)
server.serve_forever()
