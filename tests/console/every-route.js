// Calls every route, holds each reply to the description, and checks each route's right.

import assert from "node:assert/strict";
import { Validator } from "@seriousme/openapi-schema-validator";
import Ajv from "ajv";
import { clientFor, cluster, description } from "./client.js";
import { eventually, setup } from "./setup.js";

assert.deepEqual(await new Validator().validate(structuredClone(description)), { valid: true });

const components = structuredClone(description.components);
Object.values(components.schemas).forEach((schema) => schema.properties && (schema.additionalProperties = false));
const ajv = new Ajv({ strict: false, validateFormats: false }).addSchema({ components }, "api");
const operations = Object.values(description.paths).flatMap(Object.values);
const [admin, viewer, team, stranger] = await Promise.all(["admin", "viewer", "team", null].map(clientFor));
const called = new Set();
const hub = { namespace: setup.namespace };
const member = { ...hub, member: "north" };

function conforms(response, data) {
  const check = ajv.getSchema(`api${Object.values(response.content)[0].schema.$ref}`);
  assert.ok(check(data), `${ajv.errorsText(check.errors)} in ${JSON.stringify(data)}`);
  return data;
}

const responsesOf = (name) => operations.find((operation) => operation.operationId === name).responses;

async function refused(client, status, name, parameters, body) {
  const reply = await client[name](parameters, body);
  assert.equal(reply.status, status, `${name}: ${JSON.stringify(reply.data)}`);
  return conforms(responsesOf(name).default, reply.data);
}

async function call(name, parameters, body, client = admin) {
  if (!called.has(name)) await refused(stranger, 401, name, parameters, body);
  const reply = await client[name](parameters, body);
  assert.equal(reply.status, 200, `${name}: ${JSON.stringify(reply.data)}`);
  called.add(name);
  return conforms(responsesOf(name)[200], reply.data);
}

async function read(name, parameters = cluster, body = undefined) {
  await refused(team, 403, name, parameters, body);
  return call(name, parameters, body, viewer);
}

async function privileged(name, parameters, body) {
  await refused(viewer, 403, name, parameters, body);
  return call(name, parameters, body);
}

async function clusterRoutes() {
  const { rights } = await call("GetCaller", {}, undefined, viewer);
  assert.deepEqual(
    Object.keys(rights).filter((right) => rights[right]),
    ["get", "list", "watch", "listMembers"],
  );
  assert.equal((await call("ListClusters")).clusters[0].name, "main");
  assert.deepEqual((await call("ListClusters", {}, undefined, team)).clusters, []);
  assert.equal((await read("ListClustersByNamespace", hub)).clusters.length, 1);
  assert.equal((await read("GetClusterStatus")).status.state, "INSTALL_STATE_INSTALLED");
  assert.equal((await read("GetClusterConfiguration")).configuration.hub.enabled, true);
  assert.deepEqual(await read("CheckNode"), {});
  assert.equal((await read("ListLinks")).links[0].url, "https://ops.example.test/prom");
  assert.ok((await read("ListVolumes")).volumes.some((volume) => volume.component === "prometheus"));

  assert.equal((await team.WatchClusterStatus(cluster)).status, 403);
  const stream = await viewer.WatchClusterStatus(cluster, undefined, { responseType: "stream" });
  assert.equal(stream.headers["content-type"], "text/event-stream");
  for await (const event of stream.data) {
    conforms(responsesOf("WatchClusterStatus")[200], JSON.parse(String(event).slice("data: ".length)));
    called.add("WatchClusterStatus");
    break;
  }
}

async function monitorRoutes() {
  const inShop = { ...cluster, monitorNamespace: setup.shop };
  assert.deepEqual((await call("ListMonitorNamespaces", cluster, undefined, team)).namespaces, [setup.shop]);
  const own = await call("ListMonitors", { ...inShop, maxAgeSeconds: 60 }, undefined, team);
  assert.deepEqual(new Set(own.monitors.map((monitor) => monitor.namespace)), new Set([setup.shop]));

  const [filter, names] = [{ ...cluster, search: `${setup.namespace}/FILLER`, maxAgeSeconds: 60 }, []];
  for (let page = { continue: undefined }; page.continue !== "";) {
    page = await read("ListMonitors", { ...filter, limit: 25, continue: page.continue });
    assert.equal(page.total, 60);
    names.push(...page.monitors.map((monitor) => monitor.name));
  }
  assert.deepEqual(names, [...new Set(names)].sort());
  assert.equal(names.length, 60);

  const monitor = `ServiceMonitor/${setup.shop}/checkout`;
  const { steps } = await call("ExplainMonitor", { ...cluster, monitor }, undefined, team);
  assert.ok(steps.every((step) => step.passed));
  assert.equal((await read("ExplainAlert", cluster, { labels: { alertname: "A" } })).notifications.length, 1);
  assert.ok((await read("SurveyCluster")).targets.length > 0);
  const { targets } = await call("ListTargets", inShop, undefined, team);
  assert.deepEqual(
    targets.map((target) => target.health),
    ["down", "up"],
  );
  assert.ok((await read("ListTargets")).total > targets.length);
  const { counts } = await call("CountSeries", inShop, undefined, team);
  assert.deepEqual([counts[0].monitor, counts.length], [monitor, 2]);
  assert.ok(Number(counts[0].series) >= 400 && Number((await read("CountSeries")).series) > counts[0].series);
}

async function dailyRoutes() {
  const { series } = await privileged("Query", { ...cluster, query: "vector(0/0)" });
  assert.deepEqual(series[0].values, ["NaN"]);
  await call("Query", { ...cluster, query: "up" }, undefined, await clientFor("querier"));
  const alert = { ...cluster, matchers: ["alertname=CheckoutSlow", "severity=~warn.*"] };
  assert.deepEqual((await read("ListAlerts", alert)).alerts[0].annotations, {});
  assert.ok((await call("ListAlerts", alert)).alerts[0].annotations.summary);
  const { silence } = await privileged("AddSilence", cluster, { matchers: ["a=b"], comment: "why" });
  assert.equal(silence.author, `system:serviceaccount:${setup.namespace}:admin`);
  assert.equal((await read("ListSilences")).silences[0].id, silence.id);
  await refused(await clientFor("querier"), 403, "ExpireSilence", { ...cluster, id: silence.id });
  await privileged("ExpireSilence", { ...cluster, id: silence.id });
}

async function memberRoutes() {
  assert.ok((await privileged("InviteMember", member, { ttl: "1h" })).token);
  const invited = await read("ListMembers", { ...hub, states: ["MEMBER_STATE_INVITED"], search: "nor" });
  assert.equal(invited.total, 1);
  await privileged("ConfigureMember", member, { configuration: { samplesPerSecond: "5" } });
  assert.equal((await read("GetMember", member)).member.configuration.samplesPerSecond, "5");
  await privileged("RevokeMember", member);
  await privileged("RemoveMember", member);
  await refused(admin, 404, "GetMember", member);
}

async function changeRoutes() {
  const other = { ...hub, name: "other" };
  const s3 = { endpoint: "127.0.0.1:9", bucketName: "metrics", accessKeyID: "key", secretAccessKey: "hunter2" };
  const first = { configuration: { suspend: true, storage: { backend: "s3", s3 } }, createOnly: true };
  await privileged("ConfigureCluster", other, first);
  await refused(admin, 409, "ConfigureCluster", other, first);
  const { revision } = await call("ConfigureCluster", other, { yaml: "storage: {retentionPeriod: 3d}", revision: "1" });
  await refused(admin, 409, "ConfigureCluster", other, { configuration: { suspend: false }, revision: "1" });
  const invalid = await refused(admin, 400, "ConfigureCluster", other, { yaml: "storage: {volumeSize: big}" });
  assert.equal(invalid.details[0].fieldViolations[0].field, "storage.volumeSize");
  await refused(admin, 429, "ConfigureCluster", other, { yaml: " ".repeat(3 << 20) });
  assert.equal((await read("ListRevisions", other)).revisions[0].revision, revision);
  assert.deepEqual(
    (await read("DiffRevisions", other)).changes.map((it) => it.after),
    ['"3d"'],
  );
  assert.ok(!JSON.stringify(await read("DiffRevisions", { ...other, to: "1" })).includes("hunter2"));
  await refused(admin, 409, "RollbackCluster", other, { toRevision: "1", revision: "1" });
  await privileged("RollbackCluster", other, { toRevision: "1", revision });
  await privileged("UninstallCluster", { ...other, purge: true });
  await eventually(() => refused(admin, 404, "GetClusterConfiguration", other));
}

for (const routes of [clusterRoutes, monitorRoutes, dailyRoutes, memberRoutes, changeRoutes]) await routes();
assert.deepEqual([...called].sort(), operations.map((operation) => operation.operationId).sort());
