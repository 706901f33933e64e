"""Requests to a host that a site chose and the user did not, which must not reach a private network."""

import asyncio
import ipaddress
import socket
from dataclasses import dataclass, field
from urllib.request import getproxies, proxy_bypass

import httpx

from pipeline.crawl.addresses import host_of
from pipeline.crawl.records import Failure

# IPv6 addresses that a gateway turns into the IPv4 address in their last 32 bits.
_CARRY_IPV4 = [ipaddress.ip_network(network) for network in ("::ffff:0:0/96", "64:ff9b::/96")]


@dataclass(frozen=True)
class Destination:
    """Where a request is sent, and what it needs there to be taken for the host that it is meant for."""

    url: httpx.URL
    headers: dict[str, str] = field(default_factory=dict)
    extensions: dict[str, str] = field(default_factory=dict)


async def checked_destinations(url: str, chosen_by: str) -> list[Destination]:
    """Where to try a request that the site at `chosen_by` asked for, or the Failure `private address`.

    Every IP address of the host must be public. The one exception is that a site which the user named by a
    loopback address may lead to another.
    """
    target = httpx.URL(url)
    name = target.raw_host.decode("ascii")
    addresses = await look_up(name)
    is_local_site = _is_loopback(httpx.URL(chosen_by).host)
    if not all(_is_public(address) or (is_local_site and _is_loopback(address)) for address in addresses):
        raise Failure("private address", detail=host_of(url))
    if getproxies().keys() & {target.scheme, "all"} and not proxy_bypass(name):
        return [Destination(target)]  # a proxy needs the name, and looks it up itself
    # To the addresses that were checked, since a second look-up could give another. The connection is not
    # used again, since its certificate was verified for this name only.
    headers = {"Host": target.netloc.decode("ascii"), "Connection": "close"}
    return [Destination(target.copy_with(host=ip), headers, {"sni_hostname": name}) for ip in addresses]


async def look_up(name: str) -> list[str]:
    """The IP addresses of a host, the preferred one first."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except socket.gaierror as error:
        raise httpx.ConnectError(f"{name}: {error}") from None
    return [str(address[0]) for *_, address in found]


def _is_public(address: str) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        if any(ip in network for network in _CARRY_IPV4):
            ip = ipaddress.IPv4Address(ip.packed[-4:])
        elif ip.sixtofour or ip.is_site_local:
            return False
    return ip.is_global and not (ip.is_multicast or ip.is_reserved)


def _is_loopback(host: str) -> bool:
    """By its spelling alone, since a site's owner decides what its name resolves to."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
