// What stands around every view.

import { isTyped, signOut } from "../api/token.js";
import { address, reload } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { button, select } from "./basics.js";

const THEME = "narthex-theme";

function themeSwitch() {
  /** @type {Array<[string, string]>} */
  const themes = [
    ["auto", "Auto"],
    ["light", "Light"],
    ["dark", "Dark"],
  ];
  const control = select(themes, localStorage.getItem(THEME) ?? "auto", { "aria-label": "Theme" });
  const apply = () => (document.documentElement.dataset.theme = control.value);
  control.addEventListener("change", () => localStorage.setItem(THEME, apply()));
  apply();
  return control;
}

/** @param {KeyboardEvent} event */
function slashFindsSearch(event) {
  const search = document.querySelector("input[name=search]");
  const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
  if (event.key === "/" && !isTyping && search instanceof HTMLElement) {
    event.preventDefault();
    search.focus();
  }
}

export function buildShell() {
  const [main, account] = [h("main", { tabindex: -1 }), h("span", { class: "account" })];
  const brand = h("a", { class: "brand", href: address([]) }, h("img", { src: "icon.svg", alt: "" }), "Narthex");
  const skip = button("Skip to content", () => main.focus(), { class: "skip" });
  fill(document.body, skip, h("header", { class: "top" }, brand, account, themeSwitch()), main);
  addEventListener("keydown", slashFindsSearch);
  const leave = () => {
    signOut();
    reload();
  };
  return {
    main,
    /** @param {string} user */
    showUser: (user) => fill(account, h("span", { title: user }, user), isTyped() && button("Sign out", leave)),
  };
}
