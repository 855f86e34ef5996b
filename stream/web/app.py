"""The application that `serve` runs."""

import time
from importlib.metadata import version

from fastapi import FastAPI

from stream.clock import Clock
from stream.config.root import Config
from stream.store.connection import Store
from stream.web.access import Access, LocalCallersOnly
from stream.web.api.routes import add_query_api
from stream.web.dashboard import routes as dashboard
from stream.web.errors import handle_errors
from stream.web.upload.routes import UploadApi


def create_app(config: Config, store: Store, clock: Clock = time.time) -> FastAPI:
    """Does no I/O and starts nothing. Uploads are merged only while a merger runs somewhere."""
    # FastAPI's documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="streamprofile", version=version("streamprofile"), docs_url=None, redoc_url=None
    )
    app.state.access = Access(config.serve)
    if not config.serve.api_keys:
        app.add_middleware(LocalCallersOnly)
    handle_errors(app)
    app.include_router(UploadApi(config.serve, store, clock).router())
    add_query_api(app, config, store, clock)
    app.include_router(dashboard.router)
    return app
