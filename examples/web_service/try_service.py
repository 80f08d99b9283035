"""Starts the service on a free port, and sends it a good request and a bad one."""

import json
from http.client import HTTPConnection
from threading import Thread

from service import server

running = server(port=0)
Thread(target=running.serve_forever, daemon=True).start()
for row in ({"size_cm": 7.5, "colour": "red", "spots": 0}, {"size_cm": 7.5, "colour": "red"}):
    connection = HTTPConnection("127.0.0.1", running.server_port)
    connection.request("POST", "/", json.dumps(row))
    response = connection.getresponse()
    print(response.status, response.read().decode())
