// The frame around every view: the poll, the routes, the stop button and sign-in.

import { announce, events, expire, send, sweep, token } from "./api.js";
import { benchView } from "./bench.js";
import { campaignHead, campaignList, campaignView } from "./campaigns.js";
import { h, patch } from "./dom.js";
import { clock } from "./format.js";
import { needsView, stopView } from "./needs.js";
import { startView } from "./start.js";
import { badge, button, campaignLink, card, field, form, input, muted } from "./widgets.js";

const pollEvery = 1000;
const pollHiddenEvery = 15000;
const answerWithin = 4000;

const state = { bench: null, heardAt: null, lost: false, signedOut: false, stopFault: "" };
let timer;
let polls = 0;

async function poll() {
  clearTimeout(timer);
  const turn = ++polls;
  const news = await send("GET", "overview", undefined, AbortSignal.timeout(answerWithin)).then(
    (bench) => ({ bench, heardAt: Date.now(), lost: false, signedOut: false }),
    (error) => (error.status === 401 ? { signedOut: true, lost: false } : { lost: error }));
  if (turn !== polls) return; // a later poll knows better
  if (news.signedOut && state.bench) forget();
  if (!state.bench && !location.hash && news.bench?.campaigns.length === 1) {
    history.replaceState(null, "", campaignLink(news.bench.campaigns[0].name));
  }
  if (state.lost && !news.lost) expire();
  if (news.bench?.latch) state.stopFault = ""; // it did arrive, and the devices tell the rest
  Object.assign(state, news);
  timer = setTimeout(poll, document.hidden ? pollHiddenEvery : pollEvery);
  draw();
}

// forget drops all that the agent has told the page. What the views have loaded goes at the next draw.
function forget() {
  Object.assign(state, { bench: null, heardAt: null, signedOut: true, stopFault: "" });
  location.replace("#/");
  announce("signedout");
}

// signOut needs no connection. Its poll overtakes any that still carries the token.
function signOut() {
  token.forget();
  forget();
  draw();
  poll();
}

// The stop asks no question, and can be pressed again while an answer is awaited.
async function stop() {
  try {
    await send("POST", "stop", {}, AbortSignal.timeout(15000));
    state.stopFault = "";
  } catch (error) {
    state.stopFault = error.status ? error.message : "the agent did not answer";
  }
  scrollTo(0, 0);
  draw();
  announce("acted");
}

function route() {
  try {
    return location.hash.split("/").slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function view(bench, [page, name, tab, run]) {
  if (page === "bench") return [benchView(bench), token.get() && h("div", button("Sign out", signOut))];
  if (page === "new") return startView(bench, name);
  return page === "campaigns" && name ? campaignView(bench, name, tab, run) : campaignList(bench);
}

async function signIn({ elements }) {
  token.set(elements.token.value.trim());
  await send("GET", "overview").catch((error) => {
    token.forget();
    throw error.status === 401 ? new Error("That is not this agent's token.") : error;
  });
}

const signInView = () =>
  h(".narrow", card(null, h("h1", "Sign in"),
    form(".stack", {}, signIn,
      field("Token", input("token", { type: "password", required: true, autofocus: true }),
        "The LABAGENT_TOKEN that the agent was started with. This browser keeps it until you sign out."),
      h("div", h("button.primary", "Sign in")))));

function topBar(page) {
  const { bench, lost, stopFault } = state;
  const link = (href, label, current) => h("a", { href, "aria-current": current && "page" }, label);
  const unconfirmed = bench?.devices.filter((device) => device.state === "unconfirmed") ?? [];
  const dismiss = () => { state.stopFault = ""; draw(); };
  return h("header.top",
    h(".bar",
      h("a.brand", { href: "#/", "aria-label": "labagent" }, h("img", { src: "assets/icon.svg", alt: "" }), h("span", "labagent")),
      h("nav", { "aria-label": "Main" }, link("#/", "Campaigns", page !== "bench"), link("#/bench", "Bench", page === "bench")),
      h(".kind", bench && bench.kind !== "real" && badge("waiting", bench.kind)),
      h("button.stop", { onclick: stop, "aria-label": "Emergency stop" }, h("span", "Emergency "), "stop")),
    lost && h("p.alarm.lost", { role: "alert" },
      h("strong", lost.status ? `The agent has a fault: ${lost.message}. ` : "No connection to the agent. "),
      state.heardAt && `This page is as of ${clock(state.heardAt)}, and its stop button may not work.`),
    unconfirmed.length > 0 && h("p.alarm", { role: "alert" },
      h("strong", `Not confirmed safe: ${unconfirmed.map((device) => device.name).join(", ")}. `),
      "Make the bench safe by hand. The agent keeps asking. ", h("a", { href: "#/bench" }, "See why")),
    stopFault && h("p.alarm", { role: "alert" },
      h("strong", `The stop is not confirmed: ${stopFault}. `), "Make the bench safe by hand. ", h("button", { onclick: dismiss }, "Dismiss")));
}

function draw() {
  const { bench, lost, signedOut } = state;
  const place = route();
  let content = !lost && muted("Connecting…");
  if (signedOut) content = signInView();
  else if (bench) {
    const [name, tab] = place[0] === "campaigns" ? place.slice(1) : [];
    content = [stopView(bench), campaignHead(bench, name, tab), needsView(bench, name), h(".view", { key: location.hash }, view(bench, place))];
  }
  patch(document.getElementById("app"), [topBar(place[0]), h("main", { class: lost && "stale", tabindex: -1 }, content)]);
  sweep();
  const sign = lost ? "Offline · " : bench?.needs.length ? `(${bench.needs.length}) ` : "";
  document.title = `${sign}${place[0] === "campaigns" ? `${place[1]} · ` : ""}labagent`;
}

events.addEventListener("changed", draw);
events.addEventListener("acted", poll);
addEventListener("storage", () => state.bench && !token.get() && signOut()); // in another tab
document.addEventListener("visibilitychange", () => document.hidden || poll());
addEventListener("click", (event) => {
  const { target } = event;
  // The second half of a double click could confirm the step that has just taken the first one's place.
  if (event.detail > 1 && target.closest("form button")) event.preventDefault();
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target);
});
addEventListener("hashchange", () => {
  draw();
  // Keep a keyboard user's place: on the tab just chosen, or else at the top of the new view.
  (document.querySelector(".tabs [aria-current=page]") ?? document.querySelector("main")).focus({ preventScroll: true });
  scrollTo(0, 0);
});
draw();
poll();
