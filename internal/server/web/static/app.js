// Signing in, and keeping the page up to date.
import { call, get, token } from "./api.js";
import { $, acting, alertWith, el, show } from "./dom.js";
import { colourOf, showLegend, showMap } from "./map.js";
import { showQuarantine, showRequests, showTenancies, showTotals } from "./panels.js";
import { upload } from "./upload.js";

let me;
let view = { tenancies: [], groups: [], requests: [] };
let shown, timer;
let reads = 0;

const tenancies = async () => Object.values(await get("tenancies")).sort((a, b) => Date.parse(a.created) - Date.parse(b.created));

// What each kind of token may read.
const readers = {
  async superadministrator() {
    const [all, groups, requests] = await Promise.all([tenancies(), get("pool"), get("requests")]);
    return { tenancies: all, groups, requests };
  },
  tenant: async () => ({ tenancies: await tenancies() }),
  async tenancy() {
    const members = await get("tenancy/members");
    return { groups: members.map(({ mac, shape, leaving }) => ({ tenancy: me.tenancy, state: leaving ? "leaving" : "leased", shape, macs: [mac] })) };
  },
};

const options = (values) => [...new Set(values)].map((value) => el("option", { value }, value));

function render() {
  if (!me) return;
  const filter = $("filter").value.trim().toLowerCase();
  const exact = view.tenancies.filter((t) => t.name.toLowerCase() === filter);
  const matching = exact.length ? exact : view.tenancies.filter((t) => `${t.name} ${t.tenant} ${t.status}`.toLowerCase().includes(filter));
  const names = new Set(matching.map((t) => t.name));
  view.tenancies.forEach((t) => colourOf(t.name)); // Oldest first, so that a reload keeps the colours.
  showTotals(view.groups, view.tenancies);
  showMap(view.groups, (tenancy) => !filter || names.has(tenancy));
  showTenancies(matching, me.kind === "superadministrator");
  showRequests(view.requests);
  showQuarantine(view.groups);
  show($("tenants"), options(view.tenancies.map((t) => t.tenant)));
  show($("ask-shape"), options(view.groups.map((group) => group.shape)));
}

async function refresh() {
  clearTimeout(timer);
  if (!me || document.hidden) return;
  const [read, began] = [++reads, performance.now()];
  try {
    const fresh = await readers[me.kind]();
    if (read !== reads) return;
    alertWith($("offline"), "");
    const text = JSON.stringify(fresh);
    if (text !== shown) {
      [shown, view] = [text, { ...view, ...fresh }];
      render();
    }
  } catch (failure) {
    if (read !== reads) return;
    if (failure.status === 401) return signOut();
    alertWith($("offline"), `This page may be out of date: ${failure.message}`);
  }
  // A large pool is read less often, so that an open tab never keeps the server busy.
  timer = setTimeout(refresh, Math.min(30_000, Math.max(1500, 10 * (performance.now() - began))));
}

async function signIn() {
  try {
    me = await get("whoami");
  } catch (failure) {
    token.clear();
    $("sign-in").hidden = false;
    throw failure;
  }
  $("who").textContent = [me.kind, me.tenancy ?? me.tenant].filter(Boolean).join(" ");
  $("board").dataset.kind = me.kind;
  for (const part of document.querySelectorAll("[data-for]")) part.hidden = !part.dataset.for.split(" ").includes(me.kind);
  [$("sign-in").hidden, $("board").hidden, $("sign-out").hidden] = [true, false, false];
  if (me.kind === "superadministrator") $("simulated").hidden = !(await get("site")).simulated;
}

// Reloading leaves nothing of the last user's on the page.
function signOut() {
  token.clear();
  location.reload();
}

$("sign-in").onsubmit = acting(() => {
  token.set($("token").value.trim());
  $("token").value = "";
  return signIn();
});
$("ask").onsubmit = acting(async () => {
  await call("POST", "tenancy/request", { shape: $("ask-shape").value, count: $("ask-count").valueAsNumber });
  $("asked").textContent = "Sent. The superadministrator decides.";
});
$("upload").onsubmit = acting(upload);
$("sign-out").onclick = signOut;
$("filter").oninput = render;
window.onresize = render;
document.addEventListener("changed", refresh);
document.addEventListener("visibilitychange", refresh);

showLegend();
if (token.get()) acting(signIn)(new Event("load"));
else $("sign-in").hidden = false;
