// node openid-provider.cjs SETTINGS: serves oidc-provider on loopback, with pages that load nothing.
// SETTINGS is a JSON file with port, tls (a PEM file), keys and clients. Any name may sign in.
const fs = require("fs");
const https = require("https");
const { pathToFileURL } = require("url");

const settings = JSON.parse(fs.readFileSync(process.argv[2], "utf8"));

function page(context, body) {
    context.body = `<!DOCTYPE html><title>Provider</title>${body}`;
}

const submit = (form) => `<button form="${form}">Continue</button>`;

const configuration = {
    clients: settings.clients,
    jwks: { keys: settings.keys },
    cookies: { keys: [require("crypto").randomUUID()] },
    pkce: { required: () => true },
    claims: { openid: ["sub"], email: ["email", "email_verified"], profile: ["groups"] },
    findAccount: (_, name) => ({
        accountId: name,
        claims: () => ({ sub: name, email: `${name}@example.org`, email_verified: true }),
    }),
    renderError: (context, problem) => page(context, problem.error),
    features: {
        devInteractions: { enabled: false },
        deviceFlow: {
            enabled: true,
            userCodeInputSource: (context, form) => page(context, form + submit("op.deviceInputForm")),
            userCodeConfirmSource: (context, form) =>
                page(context, form + submit("op.deviceConfirmForm")),
            successSource: (context) => page(context, "Confirmed"),
        },
    },
};

async function interact(provider, request, response) {
    const { params } = await provider.interactionDetails(request, response);
    const name = new URL(request.url, provider.issuer).searchParams.get("name");
    if (!name) {
        response.setHeader("Content-Type", "text/html");
        return response.end('<!DOCTYPE html><form><input name="name"><button>Sign in</button></form>');
    }
    const grant = new provider.Grant({ accountId: name, clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    return provider.interactionFinished(request, response,
        { login: { accountId: name }, consent: { grantId: await grant.save() } });
}

import(pathToFileURL(require.resolve("oidc-provider"))).then(({ default: Provider }) => {
    const provider = new Provider(`https://localhost:${settings.port}`, configuration);
    const serve = provider.callback();
    const pem = fs.readFileSync(settings.tls);
    https.createServer({ key: pem, cert: pem }, (request, response) =>
        request.url.startsWith("/interaction/") ? interact(provider, request, response)
            : serve(request, response)).listen(settings.port, "127.0.0.1");
});
