"""The authorization server of Python's SDK, with dynamic registration. It prints its origin, and signs anybody in."""

import socket
import sys
import time

import uvicorn
from mcp.server.auth.provider import AuthorizationCode, construct_redirect_uri
from mcp.server.auth.routes import create_auth_routes
from mcp.server.auth.settings import ClientRegistrationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyHttpUrl
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

listener = socket.create_server(("127.0.0.1", 0))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
clients = {
    "known": OAuthClientInformationFull(
        client_id="known",
        client_secret="known-secret",
        redirect_uris=[sys.argv[1]],
        token_endpoint_auth_method="client_secret_basic",
    )
}
codes = {}


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client):
        clients[client.client_id] = client

    async def authorize(self, client, params):
        codes["code"] = AuthorizationCode(
            code="code",
            scopes=[],
            expires_at=time.time() + 60,
            client_id=client.client_id,
            code_challenge=params.code_challenge,
            redirect_uri=params.redirect_uri,
            redirect_uri_provided_explicitly=True,
        )
        return construct_redirect_uri(str(params.redirect_uri), code="code", state=params.state)

    async def load_authorization_code(self, client, code):
        return codes.get(code)

    async def exchange_authorization_code(self, client, code):
        return OAuthToken(access_token="issued-by-python", token_type="Bearer")


async def resource(request):
    return JSONResponse({"resource": origin + "/mcp", "authorization_servers": [origin + "/"]})


async def refuse(request):
    return JSONResponse({}, 401, {"WWW-Authenticate": "Bearer"})


registration = ClientRegistrationOptions(enabled=True)
routes = create_auth_routes(Provider(), AnyHttpUrl(origin), client_registration_options=registration)
routes += [Route("/.well-known/oauth-protected-resource/mcp", resource), Route("/mcp", refuse, methods=["POST"])]
print(origin, flush=True)
uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="error")).run([listener])
