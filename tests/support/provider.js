// A certified OpenID provider over HTTPS, with its own sign-in and consent forms.
// Its one argument is JSON: { issuer, cert, key, client, accounts }.

import { readFileSync } from "node:fs";
import { createServer } from "node:https";

import Provider from "oidc-provider";

const { issuer, cert, key, client, accounts } = JSON.parse(process.argv[2]);
const provider = new Provider(issuer, {
  clients: [client],
  claims: { email: ["email", "email_verified"], profile: ["preferred_username"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
});
const { hostname, port } = new URL(issuer);
const tls = { cert: readFileSync(cert), key: readFileSync(key) };
createServer(tls, provider.callback()).listen(port, hostname);
