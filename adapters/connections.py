"""A pool of HTTP connections to one service, through the proxy that the environment names."""

import httpx

from ..ontology.errors import BackendError

_THIS_MACHINE = "127.0.0.1", "localhost", "::1"


def connections_to(url: httpx.URL, timeout: httpx.Timeout) -> httpx.Client:
    return httpx.Client(base_url=url, timeout=timeout, transport=transport_to(url))


def transport_to(url: httpx.URL) -> httpx.HTTPTransport:
    try:
        # Loading certificates is slow, and plain HTTP has no use for them.
        return httpx.HTTPTransport(verify=url.scheme == "https", proxy=_proxy_for(url))
    except (ImportError, ValueError, httpx.InvalidURL):
        # The proxy's address may hold a password, so neither it nor the cause is shown.
        raise BackendError(
            f"{url}: the proxy in {url.scheme.upper()}_PROXY or ALL_PROXY cannot be used.",
            hint=f"Name one like http://proxy.example.org:3128, or add {url.host} to NO_PROXY. "
            "A SOCKS proxy needs the package socksio.",
            code="bad-proxy",
        ) from None


def _proxy_for(url: httpx.URL) -> str | None:
    """Chosen here, since httpx reads every proxy variable and fails on a bad one it won't use."""
    if url.host in _THIS_MACHINE:
        return None
    from urllib.request import getproxies, proxy_bypass

    if proxy_bypass(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
