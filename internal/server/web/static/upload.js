// Uploading a tenancy file: the server previews it, faults are shown at their lines, and the user agrees to the rest.
import { call, path } from "./api.js";
import { $, confirmed, count, describeCounts, el, show, wipeWarning } from "./dom.js";

// How many lines are shown on each side of a fault.
const context = 3;

function verdict(text, className = "") {
  Object.assign($("verdict"), { textContent: text, className });
}

function linesOf(bytes) {
  const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()];
  return new TextDecoder(encoding).decode(bytes).split(/\r\n?|\n/);
}

function showFaults(file, bytes, diagnostics) {
  const lines = linesOf(bytes);
  const inFile = (d) => d.file === file.name && d.line >= 1 && d.line <= lines.length;
  const note = (d) => el("p", { className: d.severity }, `${d.severity === "error" ? "Error" : "Warning"}${inFile(d) ? ` at ${d.line}:${d.column}` : ""}: ${d.message}`);
  const placed = diagnostics.filter(inFile);
  const items = [];
  lines.forEach((text, i) => {
    const value = i + 1;
    if (!placed.some((d) => Math.abs(d.line - value) <= context)) return;
    const className = items.length && items.at(-1).value < i ? "gap" : "";
    items.push(el("li", { value, className }, el("code", {}, text.slice(0, 400)), placed.filter((d) => d.line === value).map(note)));
  });
  show($("source"), diagnostics.filter((d) => !inFile(d)).map(note),
    items.length > 0 && el("ol", { tabIndex: 0, ariaLabel: `Faults in ${file.name}` }, items));
}

function obstacles(preview, tenant) {
  const errors = preview.diagnostics.filter((d) => d.severity === "error").length;
  if (errors) return [`The file has ${count(errors, "fault")}.`];
  return [
    preview.current && preview.current.tenant !== tenant ? `That name is taken by a tenancy of ${preview.current.tenant}.` : preview.refusal,
    ...preview.shortages.map((s) => `Not enough nodes of shape ${s.shape}: ${s.needed} needed, ${s.free} free, ${s.cleaning} being wiped.`),
  ].filter(Boolean);
}

export async function upload() {
  const [tenant, name, file] = [$("upload-tenant").value.trim(), $("upload-name").value.trim(), $("upload-file").files[0]];
  verdict("");
  show($("source"));
  // One copy serves the preview and the change, so that what is agreed to is what is sent.
  const bytes = new Uint8Array(await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} has changed since it was chosen; choose it again.`);
  }));
  const form = new FormData();
  form.append("file", new File([bytes], file.name));
  form.append("tenant", tenant);
  for (const line of $("upload-vars").value.split("\n")) if (line.trim()) form.append("var", line.trim());

  const preview = await call("POST", path`tenancy/${name}/preview`, form);
  showFaults(file, bytes, preview.diagnostics);
  const reasons = obstacles(preview, tenant);
  if (reasons.length) {
    verdict(`Nothing was changed. ${reasons.join(" ")}`, "error");
    $("verdict").scrollIntoView({ block: "center" });
    return;
  }

  const wipe = preview.wipe.map((node) => node.mac);
  const verb = preview.current ? "Update" : "Create";
  const agreed = await confirmed({ question: `${verb} ${name} for ${tenant}?`, verb: wipe.length ? "Shrink and wipe" : verb, danger: wipe.length > 0 },
    el("p", {}, `Its compute nodes will be: ${describeCounts(preview.counts)}.`),
    preview.current && el("p", {}, `They are now: ${describeCounts(preview.current.counts)}.`),
    preview.tenant_missing && el("p", {}, `There is no tenant ${tenant} yet. It will be created.`),
    preview.diagnostics.map((d) => el("p", { className: "warning" }, d.message)),
    wipeWarning(wipe));
  if (!agreed) return;
  for (const mac of wipe) form.append("wipe", mac);
  if (preview.tenant_missing) await call("POST", "tenants", { name: tenant });
  if (preview.current) await call("PUT", path`tenancy/${preview.current.uid}`, form);
  else await call("POST", path`tenant/${tenant}/tenancies`, form, { Tenancy: name });
  verdict(`${name} was ${verb.toLowerCase()}d. Its progress is under Tenancies.`, "ready");
}
