// Building the page. Strings only ever become text nodes.

export const $ = (id) => document.getElementById(id);

// el("p", { className: "muted" }, "text", node). Children that are false, null or "" are left out.
export function el(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export const muted = (text) => el("p", { className: "muted" }, text);

export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;

export const describeCounts = (counts) => Object.entries(counts ?? {}).map(([shape, n]) => `${n} ${shape}`).join(", ");

// A button whose label, such as "Delete lab", says to a screen reader what it acts on.
export const button = (text, subject, action) =>
  el("button", { type: "button", ariaLabel: `${text} ${subject}`, onclick: acting(action) }, text);

// Replaces a part of the page if it has changed, and keeps the keyboard where it was.
export function show(container, ...children) {
  const next = el("div", {}, ...children);
  const [before, after] = [container.childNodes, next.childNodes];
  // Buttons are always replaced, because their actions hold the data that they were made from.
  if (!next.querySelector("button") && before.length === after.length && [...before].every((node, i) => node.isEqualNode(after[i]))) return;
  const focused = container.contains(document.activeElement) && document.activeElement.ariaLabel;
  container.replaceChildren(...after);
  if (focused) [...container.querySelectorAll("button")].find((b) => b.ariaLabel === focused)?.focus();
}

export function alertWith(element, text) {
  element.hidden = !text;
  if (element.textContent !== text) element.textContent = text;
}

// Wraps an event handler that changes something: its failure is shown, and the page is then read again.
export function acting(action) {
  return async (event) => {
    event.preventDefault();
    alertWith($("problem"), "");
    try {
      await action();
    } catch (failure) {
      alertWith($("problem"), failure.message);
    }
    document.dispatchEvent(new Event("changed"));
  };
}

// Asks before a change, and resolves to whether the user agreed.
export function confirmed({ question, verb, danger = false }, ...consequences) {
  $("question").textContent = question;
  show($("consequences"), ...consequences);
  Object.assign($("agree"), { textContent: verb, className: danger ? "danger" : "" });
  const dialog = $("dialog");
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export const wipeWarning = (macs) =>
  macs.length > 0 && el("p", { className: "error" }, `Every disk of ${count(macs.length, "node")} will be erased: `, el("code", {}, macs.join(", ")));
