// An OpenID provider on loopback, for one gate. Its sign-in page takes any password.
// Usage: node server.mjs PORT GATE_URL

import { generateKeyPairSync } from "node:crypto";
import Provider from "oidc-provider";

const [port, gate] = process.argv.slice(2);
const PEOPLE = {
  ann: { name: "Ann Lee", groups: ["Finance Team"] },
  bob: { name: "Bob <b>Ray</b>", groups: ["Staff", "Finance Team"] },
  eve: { name: "approver", groups: ["Staff"] },
};
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });

// Under another name than the gate's, so that a browser takes it for another site.
const provider = new Provider(`http://localhost:${port}`, {
  clients: [
    { client_id: "inbox", client_secret: "secret of the+inbox", redirect_uris: [`${gate}/ui/callback`] },
    {
      client_id: "bot",
      client_secret: "bot-secret",
      grant_types: ["client_credentials"],
      response_types: [],
      redirect_uris: [],
    },
  ],
  jwks: { keys: [privateKey.export({ format: "jwk" })] },
  cookies: { keys: ["only for tests"] },
  claims: { profile: ["name", "groups"], email: ["email", "email_verified"] },
  pkce: { required: () => true },
  findAccount: (_, sub) => ({
    accountId: sub,
    claims: () => ({ sub, email: `${sub}@example.com`, email_verified: true, ...PEOPLE[sub] }),
  }),
  features: {
    clientCredentials: { enabled: true },
    resourceIndicators: {
      enabled: true,
      getResourceServerInfo: (_, audience) => ({ audience, scope: "tools", accessTokenFormat: "jwt" }),
    },
  },
});
// Its pages would fetch a font from elsewhere.
provider.use(async (context, next) => {
  await next();
  if (typeof context.body === "string") context.body = context.body.replace(/@import url\(.*?\);/g, "");
});
provider.listen(Number(port), "127.0.0.1");
