"""POST a row as JSON, and get its prediction. Needs predict.py beside it, and nothing else."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from predict import CLASSES, predict, predict_proba


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            row = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            probabilities = dict(zip(CLASSES, predict_proba(row), strict=True))
            status, reply = 200, {"prediction": predict(row), "probabilities": probabilities}
        except (TypeError, ValueError) as error:
            status, reply = 400, {"error": str(error)}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())


def server(port: int) -> ThreadingHTTPServer:
    return ThreadingHTTPServer(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    server(8000).serve_forever()
