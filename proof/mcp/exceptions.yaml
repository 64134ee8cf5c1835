# The client scenarios that fail, and why. Each is an optional extension, which neither revision requires.
client:
  # Exchanging a token from a company's identity provider. A Go program can do that in mcp.Options.Credentials.
  - auth/enterprise-managed-authorization
  # Tokens that are bound to a key. Only bearer tokens are supported.
  - auth/dpop
  - auth/dpop-nonce
  # A workload's own JWT as the grant. A Go program can do that in mcp.Options.Credentials.
  - auth/wif-jwt-bearer
