// As much of an npm registry as publishing and installing need. It listens on loopback, and prints its address.
"use strict";
const http = require("node:http");
const { json } = require("node:stream/consumers");

const documents = new Map(); // by the path of their URL
const pathOf = (url) => decodeURIComponent(new URL(url, "http://127.0.0.1").pathname);

const server = http.createServer(async (request, response) => {
  const path = pathOf(request.url);
  response.setHeader("Content-Type", "application/json");
  if (request.method !== "PUT") {
    response.writeHead(documents.has(path) ? 200 : 404).end(documents.get(path) ?? "{}");
    return;
  }
  const { _attachments, ...published } = await json(request);
  if (documents.has(path)) {
    response.writeHead(403).end("{}");
    return;
  }
  const [{ dist }] = Object.values(published.versions);
  const [{ data }] = Object.values(_attachments);
  documents.set(path, JSON.stringify(published));
  documents.set(pathOf(dist.tarball), Buffer.from(data, "base64"));
  response.end("{}");
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}/`));
