// A client that another library makes from /openapi.json.

import { readFileSync } from "node:fs";
import { Agent } from "node:https";
import axios from "axios";
import { OpenAPIClientAxios } from "openapi-client-axios";
import { setup } from "./setup.js";

const httpsAgent = new Agent({ ca: readFileSync(setup.ca), servername: setup.host });
const connection = { baseURL: setup.url, httpsAgent, proxy: false, validateStatus: null };

export const description = (await axios.get("/openapi.json", connection)).data;
export const cluster = { namespace: setup.namespace, name: "main" };

export function clientFor(user) {
  const headers = user ? { authorization: `Bearer ${setup.tokens[user]}` } : {};
  const axiosConfigDefaults = { ...connection, headers, paramsSerializer: { indexes: null } };
  return new OpenAPIClientAxios({ definition: structuredClone(description), axiosConfigDefaults }).init();
}
