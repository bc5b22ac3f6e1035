"""`phenoloop serve`."""

from pathlib import Path

import click

from phenotype_services.cli.common import EXISTING_FILE, Invocation, invocation


@click.command("serve")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0: any free."
)
@click.option(
    "--host", default="127.0.0.1", show_default=True, help="Others need the setting public_url."
)
@click.option("--tls-cert", type=EXISTING_FILE, help="Serve HTTPS with this PEM certificate.")
@click.option("--tls-key", type=EXISTING_FILE, help="The certificate's private key.")
@click.option("--open", "open_browser", is_flag=True, help="Open the pages in a browser.")
@invocation
def command(
    call: Invocation,
    port: int,
    host: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    open_browser: bool,
) -> None:
    """Serve the web pages and the API, and print a one-time sign-in link."""
    from phenotype_services.web.server import greeting, serve

    serve(
        call.workspace,
        port=port,
        host=host,
        tls_cert=tls_cert,
        tls_key=tls_key,
        open_browser=open_browser,
        on_ready=lambda url, link: call.emit({"url": url, "link": link}, greeting(url, link)),
    )
