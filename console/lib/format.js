// Numbers, times and names, for people.

import { h } from "./dom.js";

/** @type {Array<[Intl.RelativeTimeFormatUnit, number]>} */
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
];
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });

/** @param {number | string} value */
export const number = (value) => Number(value).toLocaleString("en");

/**
 * @param {number | string} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${Number(count) === 1 ? "" : "s"}`;

/**
 * A text that begins with a name or a field's path stays as it is.
 * @param {string} text
 */
export const capitalised = (text) => text.replace(/^[a-z](?=[a-z']*(?:[ ,]|$))/, (letter) => letter.toUpperCase());

/**
 * `INSTALL_STATE_NOT_INSTALLED` as "Not installed".
 * @param {string} state
 */
export const stateName = (state) =>
  capitalised(
    state
      .replace(/^.*_STATE_/, "")
      .replaceAll("_", " ")
      .toLowerCase(),
  );

/** @param {string} time */
function fromNow(time) {
  const seconds = (Date.parse(time) - Date.now()) / 1000;
  const [unit, length] = UNITS.find(([, length]) => Math.abs(seconds) >= 2 * length) ?? ["second", 1];
  return relative.format(Math.trunc(seconds / length), unit);
}

/** @param {string} time RFC 3339, or empty for never. */
export const when = (time) =>
  time ? h("time", { datetime: time, title: new Date(time).toLocaleString() }, fromNow(time)) : "never";

export function updateTimes() {
  for (const time of document.querySelectorAll("time")) time.textContent = fromNow(time.dateTime);
}
