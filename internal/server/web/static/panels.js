// The lists: totals, tenancies, requests and Quarantine.
import { call, get, path } from "./api.js";
import { $, button, confirmed, count, describeCounts, el, muted, show, wipeWarning } from "./dom.js";
import { colourOf } from "./map.js";

// How many entries a list shows. The filter, and the CLI, reach the rest.
const most = 50;
const rest = (all) => all.length > most && muted(`And ${(all.length - most).toLocaleString("en")} more.`);
const byName = new Intl.Collator("en", { numeric: true }).compare;
const macsIn = (groups, ...states) => groups.filter((group) => states.includes(group.state)).flatMap((group) => group.macs);

export function showTotals(groups, tenancies) {
  const totals = {
    Nodes: groups.flatMap((group) => group.macs),
    Leased: macsIn(groups, "leased", "leaving"),
    Available: macsIn(groups, "available"),
    Quarantine: macsIn(groups, "new", "wiping", "failed"),
    Tenancies: tenancies,
  };
  show($("totals"), Object.entries(totals).map(([name, all]) => el("div", {}, el("dt", {}, name), el("dd", {}, all.length.toLocaleString("en")))));
}

export function showTenancies(tenancies, mayChange) {
  const urgency = (t) => ["failed", "provisioning", "deleting", "ready"].indexOf(t.status);
  const sorted = tenancies.toSorted((a, b) => urgency(a) - urgency(b) || byName(a.name, b.name));
  const headings = ["Name", "Tenant", "Nodes", "Status", ...(mayChange ? ["Actions"] : [])];
  const table = el("table", {},
    el("thead", {}, el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text)))),
    el("tbody", {}, sorted.slice(0, most).map((t) => tenancyRow(t, mayChange))));
  show($("tenancies"), sorted.length ? table : muted("None."));
  show($("more"), rest(sorted));
}

function tenancyRow(t, mayChange) {
  const swatch = el("span", { className: "swatch" });
  swatch.style.background = colourOf(t.name);
  const working = t.status === "provisioning" || t.status === "deleting";
  const { user, host, port } = t.login ?? {};
  return el("tr", {},
    el("th", { scope: "row" }, swatch, t.name, t.description && muted(t.description)),
    el("td", {}, t.tenant),
    el("td", {}, describeCounts(t.counts)),
    el("td", {},
      el("span", { className: `badge ${t.status}` }, t.status),
      working && el("progress", { ariaLabel: `Work on ${t.name}` }),
      t.step && muted(t.step),
      t.reason && el("p", { className: "error" }, t.reason),
      t.status === "ready" && host && el("p", {}, el("code", {}, `ssh ${port === 22 ? "" : `-p ${port} `}${user}@${host}`))),
    mayChange && el("td", {},
      t.status === "failed" && [button("Retry", t.name, () => call("POST", path`tenancy/${t.uid}/retry`)), " "],
      t.protected ? el("span", { className: "muted" }, "Protected") : t.status !== "deleting" && button("Delete", t.name, () => remove(t))));
}

async function remove({ uid, name }) {
  const { nodes } = await get(path`tenancy/${uid}`);
  const losses = [el("p", {}, "Its five VMs go, with all that is stored on them."), wipeWarning(nodes.map((node) => node.mac))];
  if (await confirmed({ question: `Delete ${name}?`, verb: "Delete and wipe", danger: true }, losses)) await call("DELETE", path`tenancy/${uid}`);
}

const entries = (items) => el("ul", { className: "entries" }, items);
const entry = (text, ...buttons) => el("li", {}, el("div", {}, text), el("div", { className: "actions" }, buttons));

export function showRequests(requests) {
  const items = requests.slice(0, most).map((r) => {
    const subject = `the request of ${r.tenancy} for ${r.count} ${r.shape}`;
    const wipe = r.wipe ?? [];
    const approve = async () => {
      if (wipe.length && !(await confirmed({ question: `Shrink ${r.tenancy}?`, verb: "Shrink and wipe", danger: true }, wipeWarning(wipe)))) return;
      await call("POST", path`request/${r.uid}/approve`, { wipe });
    };
    return entry([el("strong", {}, r.tenancy), muted(`${r.shape}: ${r.current} → ${r.count}`)],
      button("Approve", subject, approve), button("Deny", subject, () => call("POST", path`request/${r.uid}/deny`)));
  });
  show($("requests"), items.length ? entries(items) : muted("None are waiting."), rest(requests));
}

export function showQuarantine(groups) {
  const wipe = (verb, route, nodes) => async () => {
    const question = `${verb} ${count(nodes.length, "node")}?`;
    if (await confirmed({ question, verb: `${verb} and wipe`, danger: true }, wipeWarning(nodes))) await call("POST", route, { nodes });
  };
  const [fresh, wiping] = [macsIn(groups, "new"), macsIn(groups, "wiping")];
  const failed = groups.filter((group) => group.state === "failed").flatMap(({ macs, reason }) => macs.map((mac) => ({ mac, reason })));
  const items = [
    fresh.length > 0 && entry(`${count(fresh.length, "node")} not yet enrolled`, button("Enrol", "the new nodes", wipe("Enrol", "nodes/enrol", fresh))),
    wiping.length > 0 && entry([`${count(wiping.length, "node")} being wiped and checked`, el("progress", { ariaLabel: "Wiping" })]),
    ...failed.slice(0, most).map(({ mac, reason }) =>
      entry([el("code", {}, mac), el("p", { className: "error" }, reason)], button("Retry", mac, wipe("Retry", "nodes/retry", [mac])))),
  ].filter(Boolean);
  show($("quarantine"), items.length ? entries(items) : muted("It is empty."), rest(failed));
}
