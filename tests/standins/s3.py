"""A stand-in for S3: moto's server on loopback, with one empty bucket."""

import logging
import os
import threading
import uuid
from typing import Self

import requests
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server


class S3StandIn:
    """A context manager. Set `environment`, and use `url` as the image store."""

    def __enter__(self) -> Self:
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        moto, turn = DomainDispatcherApplication(create_backend_app), threading.Lock()

        # Unlike S3, moto fails when two requests write one key at once.
        def one_at_a_time(environ, start_response):
            with turn:
                return moto(environ, start_response)

        self._server = make_server("127.0.0.1", 0, one_at_a_time, threaded=True)
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        self.endpoint = f"http://127.0.0.1:{self._server.server_port}"
        # Every moto server in a process shows the same buckets.
        self.bucket = f"images-{uuid.uuid4().hex}"
        self.url = f"s3://{self.bucket}/store"
        requests.put(f"{self.endpoint}/{self.bucket}", timeout=60).raise_for_status()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def environment(self) -> dict[str, str]:
        """Made-up credentials, and nothing that lets a client look elsewhere for real ones."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ENDPOINT_URL_S3": self.endpoint,
            "AWS_ACCESS_KEY_ID": "stand-in-key-id",
            "AWS_SECRET_ACCESS_KEY": "stand-in-secret",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }
