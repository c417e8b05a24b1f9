// The page's only way to the agent: requests, the token, and a small cache.

const tokenKey = "labagent.token";
export const token = {
  get: () => localStorage.getItem(tokenKey),
  set: (value) => localStorage.setItem(tokenKey, value),
  forget: () => localStorage.removeItem(tokenKey),
};

// path`campaigns/${name}/runs` encodes what is put into it.
export const path = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

// An error with a status is the agent's answer. One without means that none came.
export async function request(method, url, body, signal) {
  const headers = token.get() ? { Authorization: `Bearer ${token.get()}` } : {};
  if (body !== undefined) headers["Content-Type"] = body instanceof Blob ? "application/octet-stream" : "application/json";
  const response = await fetch(`api/${url}`, {
    method, headers, signal, cache: "no-store",
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The agent did not answer, so this may or may not have been done.");
  });
  if (response.ok) return response;
  const fault = await response.json().catch(() => ({}));
  throw Object.assign(new Error(fault.error ?? `The agent answered ${response.status}.`), { status: response.status, body: fault });
}

export const send = async (...args) => (await request(...args)).json();

// "changed" asks for the page to be drawn again, and "acted" for a poll at once.
export const events = new EventTarget();
export const announce = (name) => events.dispatchEvent(new Event(name));

const resources = new Map();

// expire has everything loaded again without a rest.
export const expire = () => resources.forEach((r) => (r.expired = true));
events.addEventListener("acted", expire);

// use returns {value, error} as last loaded from url, and loads it again when
// revision changes. After a slow answer it rests, so that an open page takes
// only a small share of a busy computer. Under one key, the value of an earlier
// url stays in view until the next has come.
export function use(url, revision, key = url) {
  const r = resources.get(key) ?? { expired: true, abort: new AbortController() };
  resources.set(key, r);
  r.used = true;
  const behind = r.revision !== revision || r.value?.revision < revision || r.error;
  if (!r.loading && (r.expired || (behind && performance.now() >= r.restUntil))) load(r, url, revision);
  return r;
}

// watch is use with no rest, for what is slow to come only because an instrument is.
export function watch(url, revision) {
  if (resources.has(url)) resources.get(url).restUntil = 0;
  return use(url, revision);
}

async function load(r, url, revision) {
  const start = performance.now();
  Object.assign(r, { loading: true, revision, expired: false });
  try {
    Object.assign(r, { value: await send("GET", url, undefined, r.abort.signal), error: null });
  } catch (error) {
    r.error = error;
  }
  const now = performance.now();
  Object.assign(r, { loading: false, restUntil: now + Math.min(Math.max(500, 20 * (now - start)), 30000) });
  announce("changed");
}

// sweep forgets what the page no longer shows. That frees its connections, of
// which a browser has few, and the stop button must always find one.
export function sweep() {
  for (const [key, r] of resources) {
    if (!r.used) {
      r.abort.abort();
      resources.delete(key);
    }
    r.used = false;
  }
}
