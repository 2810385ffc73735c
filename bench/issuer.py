"""A stand-in OpenID Connect issuer on loopback, with one RS256 token for an agent."""

import base64
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from servers import LOAD_CORE, free_port, running
from workloads import compact


@dataclass
class Issuer:
    config_file: str
    """The settings with which a gate trusts this issuer."""
    token: str


def encode(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def openssl(*arguments: str | Path, data: bytes = b"") -> bytes:
    return subprocess.run(["openssl", *arguments], input=data, capture_output=True, check=True).stdout


def public_key(key: Path) -> dict[str, str]:
    modulus = openssl("rsa", "-in", key, "-noout", "-modulus").decode().removeprefix("Modulus=")
    return {"kty": "RSA", "alg": "RS256", "kid": "bench", "n": encode(bytes.fromhex(modulus)), "e": "AQAB"}


def sign(key: Path, claims: dict[str, object]) -> str:
    header = {"alg": "RS256", "typ": "JWT", "kid": "bench"}
    message = ".".join(encode(compact(part).encode()) for part in (header, claims))
    return f"{message}.{encode(openssl('dgst', '-sha256', '-sign', key, data=message.encode()))}"


@contextmanager
def issuer() -> Iterator[Issuer]:
    port, now = free_port(), int(time.time())
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory() as folder:
        key, config, site = Path(folder, "key.pem"), Path(folder, "toolgate.toml"), Path(folder, "site")
        openssl("genrsa", "-out", key, "2048")
        (site / ".well-known").mkdir(parents=True)
        (site / ".well-known/openid-configuration").write_text(compact({"issuer": url, "jwks_uri": f"{url}/keys"}))
        (site / "keys").write_text(compact({"keys": [public_key(key)]}))
        config.write_text(
            f'[oidc]\nissuer = "{url}"\naudience = "toolgate"\nmap = [{{ member_of = ["agents"], role = "agent" }}]\n'
        )
        claims = {"iss": url, "sub": "bench", "aud": "toolgate", "groups": ["agents"], "iat": now, "exp": now + 86_400}
        command = [sys.executable, "-m", "http.server", "--bind", "127.0.0.1", port]
        with running(command, LOAD_CORE, port, "/keys", str(site)):
            yield Issuer(str(config), sign(key, claims))
