// A hub's members.

import { ApiError, Code, call } from "../api/client.js";
import { parameter } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capitalised, number, stateName, when } from "../lib/format.js";
import { actions, badge, button, empty, field, hint, notes, table } from "../parts/basics.js";
import { ask, dialog } from "../parts/forms.js";
import { pagedList } from "../parts/list.js";

/** @import { InviteMemberResponse, Member, MemberState } from "../api/schema.js" */
/** @import { Page } from "../main.js" */
/** @import { Tone } from "../parts/basics.js" */

/** @type {Map<MemberState, Tone>} */
const STATES = new Map([
  ["MEMBER_STATE_SENDING", "good"],
  ["MEMBER_STATE_BEHIND", "warn"],
  ["MEMBER_STATE_REFUSED", "bad"],
  ["MEMBER_STATE_SILENT", "bad"],
  ["MEMBER_STATE_CONFLICT", "bad"],
  ["MEMBER_STATE_INVITED", "busy"],
  ["MEMBER_STATE_SUSPENDED", "quiet"],
  ["MEMBER_STATE_WITHDRAWN", "quiet"],
  ["MEMBER_STATE_REVOKED", "quiet"],
]);

/**
 * @param {string} name
 * @param {InviteMemberResponse} invitation
 */
function showInvitation(name, invitation) {
  const token = h("textarea", { readonly: true, rows: 4, class: "token" }, invitation.token);
  token.addEventListener("focus", () => token.select());
  dialog(`Invitation for ${name}`, (close) => [
    notes(invitation.notes),
    field("Token", token, "It works once, and can't be shown again.").element,
    h("p", {}, "Save it in a file. It expires ", when(invitation.expires), ". Then run this on the member:"),
    h("pre", {}, "narthex join --token-file FILE --wait"),
    actions(button("Done", close)),
  ]);
}

/** @param {Page} page */
export function members({ cluster: { namespace }, rights, signal }) {
  const refresh = () => void list.refresh();

  /**
   * @param {string} member
   * @param {string} ttl
   */
  async function invite(member, ttl) {
    showInvitation(member, await call("InviteMember", { namespace, member, ttl }));
    refresh();
  }

  function askToInvite() {
    const [name, ttl] = [h("input", { required: true, spellcheck: "false" }), h("input", { value: "24h" })];
    const fields = {
      member: field("Name", name, "Its series get the label cluster with this value."),
      ttl: field("Valid for", ttl, "Up to 30d."),
    };
    async function submit() {
      const member = name.value.trim();
      const isNew = await call("GetMember", { namespace, member }).then(
        () => false,
        (error) => [Code.notFound, Code.denied].includes(error.code) || Promise.reject(error),
      );
      if (!isNew) throw new ApiError(Code.invalid, "", [{ field: "member", description: "is a member already" }]);
      await invite(member, ttl.value.trim());
    }
    ask("Invite a member", { content: [fields.member.element, fields.ttl.element], verb: "Invite", fields, submit });
  }

  /** @param {Member} member */
  function buttons({ name: member, state, configuration }) {
    /** @type {(verb: string, effect: string, submit: () => Promise<unknown>) => HTMLElement} */
    const action = (verb, effect, submit) => {
      const question = { verb, isDangerous: verb === "Revoke", submit: () => submit().then(refresh) };
      const click = () => ask(`${verb} ${member}?`, { ...question, content: h("p", {}, effect) });
      return button(verb, click, { "aria-label": `${verb} ${member}` });
    };
    const suspend = !configuration?.suspend;
    const toggle = () => call("ConfigureMember", { namespace, member, configuration: { suspend } });
    const revoke = () => call("RevokeMember", { namespace, member });
    const isRevoked = state === "MEMBER_STATE_REVOKED";
    return actions(
      !isRevoked && suspend && action("Suspend", "It stops sending, and goes on scraping and alerting.", toggle),
      !isRevoked && !suspend && action("Resume", "It sends again.", toggle),
      action("Reinvite", "The new invitation replaces its keys.", () => invite(member, "24h")),
      !isRevoked && action("Revoke", "Its keys and its invitation stop working at once. Its samples stay.", revoke),
    );
  }

  /** @param {Member} member */
  const row = (member) => [
    [h("strong", {}, member.name), member.cause && hint(capitalised(member.cause))],
    badge(STATES.get(member.state) ?? "quiet", stateName(member.state)),
    number(member.rate),
    when(member.lastWrite),
    rights.updateMembers && buttons(member),
  ];
  const states = [...STATES.keys()];
  const list = pagedList({
    signal,
    noun: "member",
    everyMs: 5000,
    filters: [
      { name: "search", label: "Search" },
      { name: "state", label: "State", choices: ["", ...states.map(stateName)].map((it) => [it, it || "Any"]) },
    ],
    load(paging, signal) {
      const chosen = states.filter((state) => stateName(state) === parameter("state"));
      return call("ListMembers", { namespace, ...paging, search: parameter("search"), states: chosen }, signal);
    },
    render(reply, isFiltered) {
      if (reply.members.length > 0) {
        return table(["Member", "State", "Samples a second", "Last write", ""], reply.members.map(row));
      }
      const why = "With hub.enabled, other clusters can send their samples here.";
      return isFiltered ? empty("Nothing matches") : empty("No members", why);
    },
  });
  return [rights.createMembers && actions(button("Invite a member", askToInvite, { class: "primary" })), list.element];
}
