// The changes to the bench file that a person has accepted for a campaign.

import { h } from "./dom.js";
import { when } from "./format.js";
import { card, muted, table } from "./widgets.js";

const value = (text) => h("td.value", text === null ? h("span.muted", "none") : h("code", text));

export const acceptedCard = ({ accepted_changes: changes }) =>
  changes.length > 0 && card("Accepted changes",
    table("Accepted changes", ["When", "From run", "Place", "Before", "After", "Reason"], changes.map(({ at, from_run, place, before, after, reason }) =>
      h("tr", h("td", when(at)), h("td", from_run), h("td", h("code", place)), value(before), value(after), h("td.prose", reason)))),
    muted("Earlier runs keep the bench file that they had."));
