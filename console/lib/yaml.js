// Writes YAML. Only the server reads it, so that the console and the CLI can't understand a file differently.

import { isMap } from "./paths.js";

const PLAIN = /^(?:[A-Za-z_/][\w./-]*|\d+(?:[smhdwy]|[KMGT]i))$/;
const NOT_TEXT = /^(?:true|false|null|yes|no|on|off|y|n|nan|inf|infinity)$/i;
/** JSON leaves these as they are, and YAML refuses them or reads them as line breaks. */
const UNPRINTABLE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** @param {unknown} value */
function scalar(value) {
  if (typeof value === "string" && PLAIN.test(value) && !NOT_TEXT.test(value)) return value;
  const escape = (/** @type {string} */ it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(UNPRINTABLE, escape);
}

/** @param {unknown} value */
const isBlock = (value) => typeof value === "object" && value !== null && Object.keys(value).length > 0;

/**
 * @param {unknown} value
 * @returns {string[]}
 */
function lines(value) {
  if (Array.isArray(value) && isBlock(value)) {
    return value.flatMap((item) => lines(item).map((line, index) => (index === 0 ? "- " : "  ") + line));
  }
  if (!isMap(value) || !isBlock(value)) return [scalar(value)];
  return Object.entries(value).flatMap(([key, field]) =>
    isBlock(field)
      ? [`${scalar(key)}:`, ...lines(field).map((line) => `  ${line}`)]
      : [`${scalar(key)}: ${scalar(field)}`],
  );
}

/** @param {unknown} value */
export const toYaml = (value) => `${lines(value).join("\n")}\n`;

/**
 * The number of the line that comes nearest to a path such as `exporters[1].name`, going by indentation. 0 for none.
 * @param {string} text
 * @param {string} path
 */
export function lineOf(text, path) {
  /** @type {Array<{ depth: number, path: string, items: number }>} */
  const open = [];
  let best = { line: 0, length: 0 };
  for (const [index, line] of text.split("\n").entries()) {
    const [, indent = "", dash = "", key] = /^( *)(- +)?(?:["']?([^\s"'#:][^"':]*)["']?:(?:\s|$))?/.exec(line) ?? [];
    /** @type {(depth: number, step: (parent: { path: string, items: number }) => string) => void} */
    const enter = (depth, step) => {
      while ((open.at(-1)?.depth ?? -1) >= depth) open.pop();
      const own = step(open.at(-1) ?? { path: "", items: 0 });
      open.push({ depth, path: own, items: 0 });
      const leadsThere = path === own || path.startsWith(`${own}.`) || path.startsWith(`${own}[`);
      if (leadsThere && own.length > best.length) best = { line: index + 1, length: own.length };
    };
    // A list's dashes may stand right below their key.
    if (dash) enter(indent.length + 0.5, (parent) => `${parent.path}[${parent.items++}]`);
    if (key) enter(indent.length + dash.length, (parent) => (parent.path ? `${parent.path}.${key}` : key));
  }
  return best.line;
}
