"""Keycloak's realm: its clients, their throw-away keys, and the settings with which Kafka's clients log in to it."""

import base64
import json
from pathlib import Path

from common import install, run

NAME = "weir"
AUDIENCE = "kafka"
# Each client is named after what sets it apart. Without form-encoding, the first secret does not arrive as it is.
SECRETS = {"secret": "a+b c%2F:d&e=f", "brief": "brief-secret", "grant": "grant-secret", "stranger": "stranger-secret"}
ALGORITHMS = {"rs256": "RS256", "es256": "ES256"}
BRIEF_TOKEN_SECONDS = 10
# Who signs the assertions of the JWT bearer grant, and whom they are about.
GRANT_ISSUER, GRANT_SUBJECT = "https://issuer.invalid", "alice"

Json = dict[str, object]


def create_keys(directory: Path) -> None:
    install("openssl")
    for name in ("rs256", "grant"):
        run(["openssl", "genpkey", "-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048",
             "-out", directory / f"{name}.key"])
    run(["openssl", "genpkey", "-algorithm", "EC", "-pkeyopt", "ec_paramgen_curve:P-256",
         "-out", directory / "es256.key"])


def public_key(key: Path) -> str:
    return run(["openssl", "pkey", "-pubout", "-in", key])


def web_key(key: Path, algorithm: str) -> Json:
    def encoded(number: bytes) -> str:
        return base64.urlsafe_b64encode(number).decode().rstrip("=")

    common: Json = {"kid": key.stem, "use": "sig", "alg": algorithm}
    if algorithm == "RS256":
        modulus = run(["openssl", "rsa", "-noout", "-modulus", "-in", key]).partition("=")[2]
        return common | {"kty": "RSA", "n": encoded(bytes.fromhex(modulus)), "e": "AQAB"}
    # The encoding of a public key ends with its point.
    point = base64.b64decode("".join(public_key(key).splitlines()[1:-1]))[-64:]
    return common | {"kty": "EC", "crv": "P-256", "x": encoded(point[:32]), "y": encoded(point[32:])}


def client(name: str, attributes: dict[str, str], audience: str = AUDIENCE) -> Json:
    mapper = {"name": "audience", "protocol": "openid-connect", "protocolMapper": "oidc-audience-mapper",
              "config": {"included.custom.audience": audience, "access.token.claim": "true"}}
    proof = {"secret": SECRETS[name]} if name in SECRETS else {"clientAuthenticatorType": "client-jwt"}
    return {"clientId": name, "serviceAccountsEnabled": True, "publicClient": False, "standardFlowEnabled": False,
            "attributes": attributes, "protocolMappers": [mapper], **proof}


def description(keys: Path) -> Json:
    def signing(name: str, algorithm: str) -> Json:
        key_set = json.dumps({"keys": [web_key(keys / f"{name}.key", algorithm)]})
        return client(name, {"use.jwks.string": "true", "jwks.string": key_set,
                             "token.endpoint.auth.signing.alg": algorithm})

    provider = "issuer"
    return {
        "realm": NAME,
        "enabled": True,
        "sslRequired": "none",
        "accessTokenLifespan": 300,
        "clients": [
            client("secret", {}) | {"directAccessGrantsEnabled": True},
            client("brief", {"access.token.lifespan": str(BRIEF_TOKEN_SECONDS)}),
            client("stranger", {}, audience="not-kafka"),
            client("grant", {"oauth2.jwt.authorization.grant.enabled": "true",
                             "oauth2.jwt.authorization.grant.idp": provider}),
            *(signing(name, algorithm) for name, algorithm in ALGORITHMS.items()),
        ],
        "identityProviders": [{
            "alias": provider, "providerId": "jwt-authorization-grant", "enabled": True,
            "config": {"issuer": GRANT_ISSUER, "jwtAuthorizationGrantEnabled": "true", "useJwksUrl": "false",
                       "publicKeySignatureVerifier": public_key(keys / "grant.key")},
        }],
        # Keycloak gives no token to a user whose profile is incomplete.
        "users": [{
            "username": GRANT_SUBJECT, "enabled": True, "firstName": "Alice", "lastName": "Tester",
            "email": "alice@issuer.invalid", "emailVerified": True,
            "credentials": [{"type": "password", "value": "alice-secret"}],
            "federatedIdentities": [{"identityProvider": provider, "userId": GRANT_SUBJECT, "userName": GRANT_SUBJECT}],
        }],
    }


def client_settings(issuer: str, keys: Path) -> dict[str, dict[str, str]]:
    """By client, without the prefix `sasl.oauthbearer.`."""
    def assertion(key: str, algorithm: str, signer: str, subject: str) -> dict[str, str]:
        return {"assertion.private.key.file": str(keys / f"{key}.key"), "assertion.algorithm": algorithm,
                "assertion.claim.iss": signer, "assertion.claim.sub": subject, "assertion.claim.aud": issuer,
                "assertion.claim.jti.include": "true"}

    settings = {name: {"client.credentials.client.id": name} for name in (*SECRETS, *ALGORITHMS)}
    for name, secret in SECRETS.items():
        settings[name] |= {"client.credentials.client.secret": secret, "header.urlencode": "true"}
    for name, algorithm in ALGORITHMS.items():
        settings[name] |= assertion(name, algorithm, name, name)
    settings["grant"] |= assertion("grant", "RS256", GRANT_ISSUER, GRANT_SUBJECT)
    settings["grant"]["jwt.retriever.class"] = "org.apache.kafka.common.security.oauthbearer.JwtBearerJwtRetriever"
    return settings
